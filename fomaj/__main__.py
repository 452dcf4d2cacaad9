from fomaj.cli import main

raise SystemExit(main())
