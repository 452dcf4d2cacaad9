; Testing the letters of a string.

declare i64 @llvm.vector.reduce.or.v16i64(<16 x i64>)
declare <128 x i8> @llvm.usub.sat.v128i8(<128 x i8>, <128 x i8>)
declare <128 x i8> @llvm.umin.v128i8(<128 x i8>, <128 x i8>)

; How many bytes, in whole blocks of 128, come before the first block with a byte outside all of `count` >= 1 ranges.
; A range is two bytes: its least value, and how far its greatest is above that.
define i64 @familiar(ptr %bytes, i64 %length, ptr %ranges, i64 %count) {
start:
  br label %test
test:
  %i = phi i64 [0, %start], [%i.next, %judge]
  %i.next = add i64 %i, 128
  %whole = icmp sle i64 %i.next, %length
  br i1 %whole, label %read, label %end
read:
  %block.at = getelementptr i8, ptr %bytes, i64 %i
  %block = load <128 x i8>, ptr %block.at, align 1
  br label %match
match:
  %j = phi i64 [0, %read], [%j.next, %match]
  %excess = phi <128 x i8> [splat (i8 1), %read], [%excess.next, %match]
  %low.at = getelementptr [2 x i8], ptr %ranges, i64 %j, i64 0
  %span.at = getelementptr [2 x i8], ptr %ranges, i64 %j, i64 1
  %low = load <1 x i8>, ptr %low.at
  %span = load <1 x i8>, ptr %span.at
  %lows = shufflevector <1 x i8> %low, <1 x i8> poison, <128 x i32> zeroinitializer
  %spans = shufflevector <1 x i8> %span, <1 x i8> poison, <128 x i32> zeroinitializer
  %above = sub <128 x i8> %block, %lows
  %beyond = call <128 x i8> @llvm.usub.sat.v128i8(<128 x i8> %above, <128 x i8> %spans)
  %excess.next = call <128 x i8> @llvm.umin.v128i8(<128 x i8> %excess, <128 x i8> %beyond)
  %j.next = add i64 %j, 1
  %more = icmp slt i64 %j.next, %count
  br i1 %more, label %match, label %judge, !llvm.loop !0
judge:
  %words = bitcast <128 x i8> %excess.next to <16 x i64>
  %any = call i64 @llvm.vector.reduce.or.v16i64(<16 x i64> %words)
  %known = icmp eq i64 %any, 0
  br i1 %known, label %test, label %end
end:
  ret i64 %i
}

!0 = distinct !{!0, !{!"llvm.loop.unroll.disable"}}
