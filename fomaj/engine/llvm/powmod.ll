; The primitive powmod.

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
