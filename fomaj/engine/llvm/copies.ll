; Deep copies of tables.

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
