; Remembered values.
; A node is: the next node in its bucket, the node stored before it, its bucket, the key, the value.
; The first word of a key names the definition, so keys of different lengths differ there.

declare i64 @relocate(ptr, i64, ptr, i64, i64, i64, i64, i64)

define internal ptr @bucket(ptr %store, ptr %key, i64 %words) alwaysinline {
start:
  br label %mix
mix:
  %i = phi i64 [0, %start], [%i.next, %mix]
  %hash = phi i64 [0, %start], [%hash.next, %mix]
  %word.at = getelementptr i64, ptr %key, i64 %i
  %word = load i64, ptr %word.at
  %high = lshr i64 %hash, 29
  %folded = xor i64 %hash, %high
  %sum = add i64 %folded, %word
  %hash.next = mul i64 %sum, -7046029254386353131
  %i.next = add i64 %i, 1
  %more = icmp slt i64 %i.next, %words
  br i1 %more, label %mix, label %end
end:
  %index = lshr i64 %hash.next, 44
  %buckets = load ptr, ptr %store
  %bucket = getelementptr ptr, ptr %buckets, i64 %index
  ret ptr %bucket
}

; The value of a key, or null. It takes no lock: a node is complete before its bucket points at it.
define ptr @recall(ptr %store, ptr %key, i64 %words) {
start:
  %bucket = call ptr @bucket(ptr %store, ptr %key, i64 %words)
  %first = load atomic ptr, ptr %bucket acquire, align 8
  br label %test
test:
  %node = phi ptr [%first, %start], [%node.next, %other]
  %none = icmp eq ptr %node, null
  %own = getelementptr i64, ptr %node, i64 3
  br i1 %none, label %absent, label %compare
compare:
  %i = phi i64 [0, %test], [%i.next, %same]
  %a.at = getelementptr i64, ptr %own, i64 %i
  %b.at = getelementptr i64, ptr %key, i64 %i
  %a = load i64, ptr %a.at
  %b = load i64, ptr %b.at
  %equal = icmp eq i64 %a, %b
  br i1 %equal, label %same, label %other
same:
  %i.next = add i64 %i, 1
  %more = icmp slt i64 %i.next, %words
  br i1 %more, label %compare, label %found
other:
  %node.next = load ptr, ptr %node
  br label %test
found:
  %value = getelementptr i64, ptr %own, i64 %words
  ret ptr %value
absent:
  ret ptr null
}

; Moves a value, with what it reaches in the arena above `mark`, into the store. False if the store is full.
; A value that is not `wanted` is a scalar, and is kept only while the chains stay short.
define i1 @remember(ptr %context, ptr %store, ptr %key, i64 %words, ptr %value, ptr %layout, i64 %mark, i1 %wanted) {
start:
  %top.at = getelementptr %Store, ptr %store, i32 0, i32 2
  %limit.at = getelementptr %Store, ptr %store, i32 0, i32 3
  %lock = getelementptr %Store, ptr %store, i32 0, i32 4
  %newest.at = getelementptr %Store, ptr %store, i32 0, i32 5
  %count.at = getelementptr %Store, ptr %store, i32 0, i32 6
  %seen = load atomic i64, ptr %count.at monotonic, align 8
  %roomy = icmp slt i64 %seen, 4194304
  %keeps = or i1 %wanted, %roomy
  br i1 %keeps, label %wait, label %skip
wait:
  %taken = atomicrmw xchg ptr %lock, i64 1 acquire
  %ours = icmp eq i64 %taken, 0
  br i1 %ours, label %measure, label %wait
measure:
  %top = load i64, ptr %top.at
  %limit = load i64, ptr %limit.at
  %node = inttoptr i64 %top to ptr
  %width = load i64, ptr %layout
  %own.key = getelementptr i64, ptr %node, i64 3
  %own.value = getelementptr i64, ptr %own.key, i64 %words
  %after.at = getelementptr i64, ptr %own.value, i64 %width
  %after = ptrtoint ptr %after.at to i64
  %fits = icmp ule i64 %after, %limit
  br i1 %fits, label %copy, label %unlock
copy:
  %key.bytes = shl i64 %words, 3
  %value.bytes = shl i64 %width, 3
  call void @llvm.memcpy.p0.p0.i64(ptr %own.key, ptr %key, i64 %key.bytes, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %own.value, ptr %value, i64 %value.bytes, i1 false)
  %arena = load i64, ptr %context
  %span = sub i64 %arena, %mark
  %end = call i64 @relocate(ptr %own.value, i64 1, ptr %layout, i64 %mark, i64 %span, i64 %after, i64 0, i64 %limit)
  %failed = icmp eq i64 %end, 0
  br i1 %failed, label %unlock, label %publish
publish:
  store i64 %end, ptr %top.at
  call void @llvm.memcpy.p0.p0.i64(ptr %value, ptr %own.value, i64 %value.bytes, i1 false)
  store i64 %mark, ptr %context
  %bucket = call ptr @bucket(ptr %store, ptr %key, i64 %words)
  %first = load ptr, ptr %bucket
  %newest = load ptr, ptr %newest.at
  %own.before = getelementptr ptr, ptr %node, i64 1
  %own.bucket = getelementptr ptr, ptr %node, i64 2
  store ptr %first, ptr %node
  store ptr %newest, ptr %own.before
  store ptr %bucket, ptr %own.bucket
  store ptr %node, ptr %newest.at
  %count = load i64, ptr %count.at
  %count.next = add i64 %count, 1
  store atomic i64 %count.next, ptr %count.at monotonic, align 8
  store atomic ptr %node, ptr %bucket release, align 8
  br label %unlock
unlock:
  %stored = phi i1 [false, %measure], [false, %copy], [true, %publish]
  store atomic i64 0, ptr %lock release, align 8
  ret i1 %stored
skip:
  ret i1 true
}
