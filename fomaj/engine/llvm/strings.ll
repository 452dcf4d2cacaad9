; Running a sentence on many strings.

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

; Verdicts on `count` >= 1 strings. Each has a row: the address of its letters, its length, and its settings.
define i32 @each(ptr %context, ptr %sentence, ptr %verdicts, i64 %count, ptr %rows) {
start:
  %length.at = getelementptr %Context, ptr %context, i32 0, i32 5
  %settings.at = getelementptr %Context, ptr %context, i32 0, i32 8
  %letters.at = getelementptr %Context, ptr %context, i32 0, i32 6
  br label %run
run:
  %i = phi i64 [0, %start], [%i.next, %next]
  %row.at = getelementptr {ptr, i64, ptr}, ptr %rows, i64 %i
  %row = load {ptr, i64, ptr}, ptr %row.at
  %letters = extractvalue {ptr, i64, ptr} %row, 0
  %length = extractvalue {ptr, i64, ptr} %row, 1
  %settings = extractvalue {ptr, i64, ptr} %row, 2
  store ptr %letters, ptr %letters.at
  store i64 %length, ptr %length.at
  store ptr %settings, ptr %settings.at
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
