; This folder holds what generated code calls, and the drivers that call it. Each other file is compiled with this one.
; abi.py describes the structures.

%Context = type { i64, i64, i64, i64, i64, i64, ptr, ptr, ptr, ptr, ptr, i64, i64 }
;                 top limit clock threads current length letters ranks settings string_store shared_store worker fuel
%Store = type { ptr, i64, i64, i64, i64, ptr, i64 }
;               buckets base top limit lock newest count

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.cttz.i64(i64, i1)
