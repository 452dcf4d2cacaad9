; Testing the letters of a string, and running a sentence on many strings.

declare void @forget(ptr)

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
  br i1 %stopped, label %stop, label %look
look:
  %store.at = getelementptr %Context, ptr %context, i32 0, i32 9
  %store = load ptr, ptr %store.at
  %newest.at = getelementptr %Store, ptr %store, i32 0, i32 5
  %newest = load ptr, ptr %newest.at
  %empty = icmp eq ptr %newest, null
  br i1 %empty, label %run, label %clear
clear:
  call void @forget(ptr %store)
  br label %run
run:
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
