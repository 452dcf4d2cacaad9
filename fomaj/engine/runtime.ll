; What generated code calls, and the drivers that call it. abi.py describes the structures.

%Context = type { i64, i64, i64, i64, i64, i64, ptr, ptr, ptr, ptr, ptr, i64 }
;                 top limit clock team current length letters ranks settings string_store lasting_store worker
%Store = type { ptr, i64, i64, i64, i64, ptr, i64 }
;               buckets base top limit lock newest count

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare i64 @llvm.cttz.i64(i64, i1)

; ---- Deep copies

; Copies to `top` whatever the entries reach in `low..low + span`, and points them at the copies plus `shift`.
; Gives the new top, or 0 if that would pass `limit`.
define i64 @relocate(ptr %entries, i64 %count, ptr %layout, i64 %low, i64 %span, i64 %top, i64 %shift, i64 %limit) {
start:
  %width = load i64, ptr %layout
  %tables.at = getelementptr i64, ptr %layout, i64 1
  %tables = load i64, ptr %tables.at
  %places = getelementptr i64, ptr %layout, i64 2
  %total = mul i64 %count, %tables
  br label %test
test:
  %done = phi i64 [0, %start], [%done.next, %next]
  %entry = phi ptr [%entries, %start], [%entry.next, %next]
  %table = phi i64 [0, %start], [%table.next, %next]
  %free = phi i64 [%top, %start], [%free.next, %next]
  %more = icmp slt i64 %done, %total
  br i1 %more, label %look, label %end
look:
  %offset.at = getelementptr [2 x i64], ptr %places, i64 %table, i64 0
  %offset = load i64, ptr %offset.at
  %pointer.at = getelementptr i64, ptr %entry, i64 %offset
  %pointer = load i64, ptr %pointer.at
  %distance = sub i64 %pointer, %low
  %inside = icmp ult i64 %distance, %span
  br i1 %inside, label %measure, label %next
measure:
  %length.at = getelementptr i64, ptr %pointer.at, i64 1
  %length = load i64, ptr %length.at
  %inner.at = getelementptr [2 x i64], ptr %places, i64 %table, i64 1
  %inner.offset = load i64, ptr %inner.at
  %inner = getelementptr i64, ptr %layout, i64 %inner.offset
  %inner.width = load i64, ptr %inner
  %words = mul i64 %length, %inner.width
  %bytes = shl i64 %words, 3
  %after = add i64 %free, %bytes
  %fits = icmp ule i64 %after, %limit
  br i1 %fits, label %copy, label %full
copy:
  %to = inttoptr i64 %free to ptr
  %from = inttoptr i64 %pointer to ptr
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  %moved = add i64 %free, %shift
  store i64 %moved, ptr %pointer.at
  %deeper = call i64 @relocate(ptr %to, i64 %length, ptr %inner, i64 %low, i64 %span, i64 %after, i64 %shift, i64 %limit)
  %failed = icmp eq i64 %deeper, 0
  br i1 %failed, label %full, label %next
next:
  %free.next = phi i64 [%free, %look], [%deeper, %copy]
  %done.next = add i64 %done, 1
  %following = add i64 %table, 1
  %wraps = icmp eq i64 %following, %tables
  %table.next = select i1 %wraps, i64 0, i64 %following
  %stride = select i1 %wraps, i64 %width, i64 0
  %entry.next = getelementptr i64, ptr %entry, i64 %stride
  br label %test
end:
  ret i64 %free
full:
  ret i64 0
}

; Of the arena above `mark`, keeps what the entries reach.
define i1 @compact(ptr %context, ptr %entries, i64 %count, ptr %layout, i64 %mark) {
  %top = load i64, ptr %context
  %limit.at = getelementptr %Context, ptr %context, i32 0, i32 1
  %limit = load i64, ptr %limit.at
  %span = sub i64 %top, %mark
  %shift = sub i64 0, %span
  %end = call i64 @relocate(ptr %entries, i64 %count, ptr %layout, i64 %mark, i64 %span, i64 %top, i64 %shift, i64 %limit)
  %fits = icmp ne i64 %end, 0
  br i1 %fits, label %lower, label %full
lower:
  %bytes = sub i64 %end, %top
  %to = inttoptr i64 %mark to ptr
  %from = inttoptr i64 %top to ptr
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %bytes, i1 false)
  %lowered = add i64 %mark, %bytes
  store i64 %lowered, ptr %context
  ret i1 true
full:
  ret i1 false
}

; ---- Remembered values
; A node is: the next node in its bucket, the node stored before it, its bucket, the key, the value.
; The first word of a key names the definition, so keys of different lengths differ there.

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

; Empties a store that no other thread is using.
define void @forget(ptr %store) {
start:
  %newest.at = getelementptr %Store, ptr %store, i32 0, i32 5
  %newest = load ptr, ptr %newest.at
  %empty = icmp eq ptr %newest, null
  br i1 %empty, label %end, label %clear
clear:
  %node = phi ptr [%newest, %start], [%before, %clear]
  %before.at = getelementptr ptr, ptr %node, i64 1
  %bucket.at = getelementptr ptr, ptr %node, i64 2
  %before = load ptr, ptr %before.at
  %bucket = load ptr, ptr %bucket.at
  store ptr null, ptr %bucket
  %last = icmp eq ptr %before, null
  br i1 %last, label %reset, label %clear
reset:
  %base.at = getelementptr %Store, ptr %store, i32 0, i32 1
  %top.at = getelementptr %Store, ptr %store, i32 0, i32 2
  %count.at = getelementptr %Store, ptr %store, i32 0, i32 6
  %base = load i64, ptr %base.at
  store i64 %base, ptr %top.at
  store ptr null, ptr %newest.at
  store i64 0, ptr %count.at
  br label %end
end:
  ret void
}

; ---- powmod

; a * b % m, for a, b < m < 2^63. A division of 128 bits would need a library that may be absent.
define internal i64 @times(i64 %a, i64 %b, i64 %m) alwaysinline {
start:
  %small = icmp ule i64 %m, 4294967296
  br i1 %small, label %direct, label %double
direct:
  %product = mul i64 %a, %b
  %rest = urem i64 %product, %m
  ret i64 %rest
double:
  %sum = phi i64 [0, %start], [%sum.next, %double]
  %term = phi i64 [%a, %start], [%term.next, %double]
  %bits = phi i64 [%b, %start], [%bits.next, %double]
  %odd = trunc i64 %bits to i1
  %taken = select i1 %odd, i64 %term, i64 0
  %added = add i64 %sum, %taken
  %sum.next = urem i64 %added, %m
  %twice = shl i64 %term, 1
  %term.next = urem i64 %twice, %m
  %bits.next = lshr i64 %bits, 1
  %more = icmp ne i64 %bits.next, 0
  br i1 %more, label %double, label %end
end:
  ret i64 %sum.next
}

define internal i64 @power(i64 %a, i64 %e, i64 %m) {
start:
  br label %test
test:
  %result = phi i64 [1, %start], [%result.next, %square]
  %base = phi i64 [%a, %start], [%base.next, %square]
  %bits = phi i64 [%e, %start], [%bits.next, %square]
  %odd = trunc i64 %bits to i1
  %factor = select i1 %odd, i64 %base, i64 1
  %result.next = call i64 @times(i64 %result, i64 %factor, i64 %m)
  %bits.next = lshr i64 %bits, 1
  %more = icmp ne i64 %bits.next, 0
  br i1 %more, label %square, label %end
square:
  %base.next = call i64 @times(i64 %base, i64 %base, i64 %m)
  br label %test
end:
  ret i64 %result.next
}

@witnesses = private constant [12 x i64] [i64 2, i64 3, i64 5, i64 7, i64 11, i64 13, i64 17, i64 19, i64 23, i64 29, i64 31, i64 37]

; Miller and Rabin's test, for m >= 2. The first four bases suffice below 3,215,031,751 (Pomerance, Selfridge and Wagstaff).
define internal i1 @is_prime(i64 %m) {
start:
  %small = icmp ult i64 %m, 3215031751
  %count = select i1 %small, i64 4, i64 12
  %minus = sub i64 %m, 1
  %twos = call i64 @llvm.cttz.i64(i64 %minus, i1 false)
  %odd = lshr i64 %minus, %twos
  br label %base
base:
  %i = phi i64 [0, %start], [%i.next, %passed]
  %a.at = getelementptr i64, ptr @witnesses, i64 %i
  %a = load i64, ptr %a.at
  %rest = urem i64 %m, %a
  %divides = icmp eq i64 %rest, 0
  br i1 %divides, label %multiple, label %raise
multiple:
  %itself = icmp eq i64 %m, %a
  ret i1 %itself
raise:
  %first = call i64 @power(i64 %a, i64 %odd, i64 %m)
  %one = icmp eq i64 %first, 1
  br i1 %one, label %passed, label %look
look:
  %x = phi i64 [%first, %raise], [%x.next, %square]
  %r = phi i64 [1, %raise], [%r.next, %square]
  %root = icmp eq i64 %x, %minus
  br i1 %root, label %passed, label %square
square:
  %x.next = call i64 @times(i64 %x, i64 %x, i64 %m)
  %r.next = add i64 %r, 1
  %again = icmp slt i64 %r, %twos
  br i1 %again, label %look, label %composite
passed:
  %i.next = add i64 %i, 1
  %more = icmp slt i64 %i.next, %count
  br i1 %more, label %base, label %prime
prime:
  ret i1 true
composite:
  ret i1 false
}

; Recent moduli: m if it is prime, and -m if not.
@tested = internal global [65536 x i64] zeroinitializer

define i64 @powmod(i64 %a, i64 %e, i64 %m) {
start:
  %large = icmp sge i64 %m, 2
  %natural = icmp sge i64 %e, 0
  %sensible = and i1 %large, %natural
  br i1 %sensible, label %recall, label %zero
recall:
  %mixed = mul i64 %m, -7046029254386353131
  %index = lshr i64 %mixed, 48
  %slot = getelementptr i64, ptr @tested, i64 %index
  %known = load atomic i64, ptr %slot monotonic, align 8
  %known.prime = icmp eq i64 %known, %m
  br i1 %known.prime, label %raise, label %doubt
doubt:
  %negated = sub i64 0, %m
  %known.composite = icmp eq i64 %known, %negated
  br i1 %known.composite, label %zero, label %test
test:
  %prime = call i1 @is_prime(i64 %m)
  %verdict = select i1 %prime, i64 %m, i64 %negated
  store atomic i64 %verdict, ptr %slot monotonic, align 8
  br i1 %prime, label %raise, label %zero
raise:
  %rest = srem i64 %a, %m
  %negative = icmp slt i64 %rest, 0
  %lift = select i1 %negative, i64 %m, i64 0
  %base = add i64 %rest, %lift
  %result = call i64 @power(i64 %base, i64 %e, i64 %m)
  ret i64 %result
zero:
  ret i64 0
}

; ---- Strings

; How many bytes, in whole blocks of 64, come before the first block with a byte that is not among the `allowed`.
define i64 @familiar(ptr %bytes, i64 %length, ptr %allowed, i64 %count) {
start:
  br label %test
test:
  %i = phi i64 [0, %start], [%i.next, %judge]
  %i.next = add i64 %i, 64
  %whole = icmp sle i64 %i.next, %length
  br i1 %whole, label %read, label %end
read:
  %block.at = getelementptr i8, ptr %bytes, i64 %i
  %block = load <64 x i8>, ptr %block.at, align 1
  br label %match
match:
  %j = phi i64 [0, %read], [%j.next, %match]
  %seen = phi i64 [0, %read], [%seen.next, %match]
  %letter.at = getelementptr i8, ptr %allowed, i64 %j
  %letter = load i8, ptr %letter.at
  %one = insertelement <64 x i8> poison, i8 %letter, i64 0
  %all = shufflevector <64 x i8> %one, <64 x i8> poison, <64 x i32> zeroinitializer
  %equal = icmp eq <64 x i8> %block, %all
  %bits = bitcast <64 x i1> %equal to i64
  %seen.next = or i64 %seen, %bits
  %j.next = add i64 %j, 1
  %more = icmp slt i64 %j.next, %count
  br i1 %more, label %match, label %judge
judge:
  %known = icmp eq i64 %seen.next, -1
  br i1 %known, label %test, label %end
end:
  ret i64 %i
}

; The verdict of a sentence on the context's string, as a byte. Gives the status.
define internal i32 @judge(ptr %context, ptr %sentence, ptr %verdict) alwaysinline {
start:
  %result = alloca i64
  %clock.at = getelementptr %Context, ptr %context, i32 0, i32 2
  %clock = load volatile i64, ptr %clock.at
  %stopped = icmp sge i64 %clock, 4611686018427387904
  br i1 %stopped, label %stop, label %run
run:
  %store.at = getelementptr %Context, ptr %context, i32 0, i32 9
  %store = load ptr, ptr %store.at
  call void @forget(ptr %store)
  %status = call i32 %sentence(ptr %context, ptr %result)
  %word = load i64, ptr %result
  %byte = trunc i64 %word to i8
  store i8 %byte, ptr %verdict
  ret i32 %status
stop:
  ret i32 1
}

; Verdicts on `count` >= 1 strings of the context's length, which begin at these addresses.
define i32 @each(ptr %context, ptr %sentence, ptr %verdicts, i64 %count, ptr %addresses) {
start:
  %letters.at = getelementptr %Context, ptr %context, i32 0, i32 6
  br label %run
run:
  %i = phi i64 [0, %start], [%i.next, %next]
  %address.at = getelementptr ptr, ptr %addresses, i64 %i
  %address = load ptr, ptr %address.at
  store ptr %address, ptr %letters.at
  %verdict = getelementptr i8, ptr %verdicts, i64 %i
  %status = call i32 @judge(ptr %context, ptr %sentence, ptr %verdict)
  %fine = icmp eq i32 %status, 0
  br i1 %fine, label %next, label %end
next:
  %i.next = add i64 %i, 1
  %more = icmp slt i64 %i.next, %count
  br i1 %more, label %run, label %end
end:
  ret i32 %status
}

; Verdicts on the context's string and those after it, `count` >= 1 in all, over the codes `0..base`.
; A code takes `width` bytes: 1 or 4.
define i32 @sweep(ptr %context, ptr %sentence, ptr %verdicts, i64 %count, i32 %base, i64 %width) {
start:
  %length.at = getelementptr %Context, ptr %context, i32 0, i32 5
  %letters.at = getelementptr %Context, ptr %context, i32 0, i32 6
  %length = load i64, ptr %length.at
  %letters = load ptr, ptr %letters.at
  %narrow = icmp eq i64 %width, 1
  %greatest = sub i32 %base, 1
  %greatest.byte = trunc i32 %greatest to i8
  br label %run
run:
  %i = phi i64 [0, %start], [%i.next, %byte], [%i.next, %word]
  %verdict = getelementptr i8, ptr %verdicts, i64 %i
  %status = call i32 @judge(ptr %context, ptr %sentence, ptr %verdict)
  %fine = icmp eq i32 %status, 0
  %i.next = add i64 %i, 1
  %more = icmp slt i64 %i.next, %count
  %goes = and i1 %fine, %more
  br i1 %goes, label %carry, label %end
carry:
  %after = phi i64 [%length, %run], [%place, %byte], [%place, %word]
  %place = sub i64 %after, 1
  br i1 %narrow, label %byte, label %word
byte:
  %byte.at = getelementptr i8, ptr %letters, i64 %place
  %byte.old = load i8, ptr %byte.at
  %byte.wraps = icmp eq i8 %byte.old, %greatest.byte
  %byte.up = add i8 %byte.old, 1
  %byte.new = select i1 %byte.wraps, i8 0, i8 %byte.up
  store i8 %byte.new, ptr %byte.at
  br i1 %byte.wraps, label %carry, label %run
word:
  %word.at = getelementptr i32, ptr %letters, i64 %place
  %word.old = load i32, ptr %word.at
  %word.wraps = icmp eq i32 %word.old, %greatest
  %word.up = add i32 %word.old, 1
  %word.new = select i1 %word.wraps, i32 0, i32 %word.up
  store i32 %word.new, ptr %word.at
  br i1 %word.wraps, label %carry, label %run
end:
  ret i32 %status
}
