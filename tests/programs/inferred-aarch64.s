// Functions with no unwind information. Each is long f(long (*callee)(long), long x), and takes a
// different path for x = 0, 1 and 2. They are copied before they run, so they use no addresses.
	.arch armv8.3-a
	.macro function name
	.pushsection .data
	.quad .Lname\@, 8f, 9f
	.popsection
.Lname\@:
	.asciz "\name"
	.balign 16
8:
	.endm

	.data
	.balign 8
	.globl shapes
shapes:
	.section .rodata

	function two_epilogues
	cbz x1, 2f
	stp x19, x30, [sp, #-32]!
	str d8, [sp, #16]
	fmov d8, x1
	mov x19, x1
	blr x0
	ldr d8, [sp, #16]
	tbz x19, #0, 1f
	ldp x19, x30, [sp], #32
2:	ret
1:	ldr x30, [sp, #8]
	ldr x19, [sp]
	add sp, sp, #32
	ret
9:
	function tail_call
	stp x30, x20, [sp, #-16]!
	mov x20, x0
	blr x0
	mov x16, x20
	ldp x30, x20, [sp], #16
	br x16
9:
	function alloca
	stp x29, x30, [sp, #-16]!
	mov x29, sp
	sub x9, sp, x1, lsl #4
	and sp, x9, #-64
	blr x0
	mov sp, x29
	ldp x29, x30, [sp], #16
	ret
9:
	function large_frame
	mov x12, #0x2340
	movk x12, #1, lsl #16
	sub sp, sp, x12
	str x30, [sp]
	blr x0
	ldr x30, [sp]
	add sp, sp, #0x12, lsl #12
	add sp, sp, #0x340
	ret
9:
	function signed_with_key_a
	paciasp
	str x30, [sp, #-16]!
	blr x0
	ldr x30, [sp], #16
	autiasp
	ret
9:
	function signed_with_key_b
	pacibsp
	stp x29, x30, [sp, #-16]!
	mov x29, sp
	xpaclri
	blr x0
	ldp x29, x30, [sp], #16
	autibsp
	ret
9:
	function table_and_data
	stp x21, x30, [sp, #-16]!
	ldr x21, 5f
	adr x9, 4f
	ldrsw x10, [x9, x1, lsl #2]
	add x9, x9, x10
	br x9
4:	.long 1f - 4b, 2f - 4b, 3f - 4b
1:	blr x0
	ldp x21, x30, [sp], #16
	ret
5:	.quad 0xd10043ffd10043ff
2:	sub sp, sp, #16
	blr x0
	add sp, sp, #16
3:	ldp x21, x30, [sp], #16
	ret
9:
	function call_that_never_returns
	cmp x1, #3
	b.lo 1f
	stp x29, x30, [sp, #-32]!
	blr x1
1:	str x30, [sp, #-16]!
	blr x0
	ldr x30, [sp], #16
	ret
9:
	.data
	.quad 0
	.globl unprovable
unprovable:
	.section .rodata

	function switched_stack
	stp x19, x30, [sp, #-16]!
	mov x19, sp
	and sp, x19, #-64
	mvn x19, x19
	blr x0
	mvn x19, x19
	mov sp, x19
	ldp x19, x30, [sp], #16
	ret
9:
	.data
	.quad 0
	.section .note.GNU-stack, "", @progbits
