"""Each workload in SQL, by hand, over the table w(x, letter). A letter is its ASCII code."""

_DEPTHS = """
    SELECT x, letter, sum(if(letter IN (40, 91), 1, -1)) OVER (ORDER BY x ROWS UNBOUNDED PRECEDING) AS depth FROM w"""

QUERIES = {
    "dyck1": f"SELECT min(depth) >= 0 AND arg_max(depth, x) = 0 FROM ({_DEPTHS})",
    "dyck2": f"""
        WITH d AS ({_DEPTHS}),
        pairs AS (
            SELECT letter, lead(letter) OVER (PARTITION BY depth + (letter IN (41, 93))::INT ORDER BY x) AS closer
            FROM d)
        SELECT (SELECT min(depth) >= 0 AND arg_max(depth, x) = 0 FROM d)
           AND bool_and(closer = if(letter = 40, 41, 93)) FROM pairs WHERE letter IN (40, 91)""",
    "until": """
        SELECT bool_and(coalesce(b.letter = 98, false))
        FROM (FROM w WHERE letter = 97) a ASOF LEFT JOIN (FROM w WHERE letter != 97) b ON a.x < b.x""",
    "squarefree": """
        SELECT NOT EXISTS (
            SELECT 1
            FROM (SELECT b.x - a.x AS period, a.x - row_number() OVER (PARTITION BY b.x - a.x ORDER BY a.x) AS run
                  FROM w a JOIN w b ON a.letter = b.letter AND a.x < b.x AND 2 * (b.x - a.x) <= {n})
            GROUP BY period, run HAVING count(*) >= period)""",
    "progressions": """
        WITH a AS (SELECT x FROM w WHERE letter = 97)
        SELECT count(*) % 2 = 0 FROM a i JOIN a j ON i.x < j.x JOIN a k ON k.x = 2 * j.x - i.x""",
    "majority": """
        SELECT 2 * count(*) FILTER (2 * votes > {n}) > {n}
        FROM (SELECT count(*) FILTER ((((a.x + b.x) >> 2) & 1 = 1) = (b.letter = 97)) AS votes
              FROM w a, w b GROUP BY a.x)""",
    "triangle": """
        WITH e AS (SELECT x // {nodes} AS u, x % {nodes} AS v FROM w WHERE letter = 49 AND x < {nodes} * {nodes})
        SELECT EXISTS (SELECT 1 FROM e a JOIN e b ON a.u = b.u JOIN e c ON c.u = a.v AND c.v = b.v)""",
}
