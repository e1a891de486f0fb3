# Functions with no unwind information. Each is long f(long (*callee)(long), long x), and takes a
# different path for x = 0, 1 and 2. They are copied before they run, so they use no addresses.
	.option norelax
	.macro function name
	.pushsection .data
	.quad .Lname\@, 8f, 9f
	.popsection
.Lname\@:
	.asciz "\name"
	.balign 16, 0
8:
	.endm

	.data
	.balign 8
	.globl shapes
shapes:
	.section .rodata

	function two_epilogues
	beqz a1, 2f
	addi sp, sp, -32
	sd ra, 24(sp)
	sd s1, 16(sp)
	fsd fs0, 8(sp)
	fsd fs11, 0(sp)
	fmv.d.x fs0, a1
	fmv.d.x fs11, a1
	andi s1, a1, 1
	jalr a0
	fld fs0, 8(sp)
	fld fs11, 0(sp)
	bnez s1, 1f
	ld s1, 16(sp)
	ld ra, 24(sp)
	addi sp, sp, 32
2:	ret
1:	ld ra, 24(sp)
	ld s1, 16(sp)
	addi sp, sp, 32
	ret
9:
	function tail_call_uncompressed
	.option push
	.option norvc
	addi sp, sp, -16
	sd ra, 0(sp)
	sd s2, 8(sp)
	mv s2, a0
	jalr a0
	mv t1, s2
	ld ra, 0(sp)
	ld s2, 8(sp)
	addi sp, sp, 16
	jr t1
	.option pop
9:
	function alloca
	addi sp, sp, -16
	sd ra, 8(sp)
	sd s0, 0(sp)
	addi s0, sp, 16
	slli a1, a1, 4
	sub sp, sp, a1
	andi sp, sp, -64
	jalr a0
	addi sp, s0, -16
	ld ra, 8(sp)
	ld s0, 0(sp)
	addi sp, sp, 16
	ret
9:
	function alloca_below_saved_frame_pointer
	addi sp, sp, -16
	sd ra, 8(sp)
	sd s0, 0(sp)
	mv s0, sp
	slli a1, a1, 4
	sub sp, sp, a1
	jalr a0
	mv sp, s0
	ld ra, 8(sp)
	ld s0, 0(sp)
	addi sp, sp, 16
	ret
9:
	function large_frame
	li t0, 0x12340
	sub sp, sp, t0
	li a5, 0x12000
	add a5, a5, sp
	sd ra, 8(a5)
	jalr a0
	li t0, 0x12000
	add sp, sp, t0
	ld ra, 8(sp)
	addi sp, sp, 0x340
	ret
9:
	function probed_frame
	li t0, 0x2000
	sub t1, sp, t0
	li t0, 0x1000
1:	sub sp, sp, t0
	sd zero, 0(sp)
	bne sp, t1, 1b
	sd ra, 8(sp)
	jalr a0
	ld ra, 8(sp)
	li t0, 0x2000
	add sp, sp, t0
	ret
9:
	function far_jump_through_ra
	addi sp, sp, -16
	sd ra, 8(sp)
	jump 1f, ra
2:	ld ra, 8(sp)
	addi sp, sp, 16
	ret
1:	jalr a0
	j 2b
9:
	function table_and_data
	addi sp, sp, -16
	sd ra, 8(sp)
	sd s3, 0(sp)
	ld s3, 5f
	lla t1, 4f
	slli a1, a1, 2
	add a1, a1, t1
	lw a1, 0(a1)
	add t1, t1, a1
	jr t1
4:	.long 1f - 4b, 2f - 4b, 3f - 4b
1:	jalr a0
	ld ra, 8(sp)
	ld s3, 0(sp)
	addi sp, sp, 16
	ret
5:	.quad 0x1141114111411141
2:	addi sp, sp, -16
	jalr a0
	addi sp, sp, 16
3:	ld ra, 8(sp)
	ld s3, 0(sp)
	addi sp, sp, 16
	ret
9:
	function call_that_never_returns
	li t0, 3
	bltu a1, t0, 1f
	addi sp, sp, -32
	sd ra, 0(sp)
	jalr a1
1:	addi sp, sp, -16
	sd ra, 8(sp)
	jalr a0
	ld ra, 8(sp)
	addi sp, sp, 16
	ret
9:
	.data
	.quad 0
	.globl unprovable
unprovable:
	.section .rodata

	function switched_stack
	addi sp, sp, -16
	sd ra, 8(sp)
	sd s1, 0(sp)
	not s1, sp
	andi sp, sp, -64
	jalr a0
	not sp, s1
	ld ra, 8(sp)
	ld s1, 0(sp)
	addi sp, sp, 16
	ret
9:
	.data
	.quad 0
	.section .note.GNU-stack, "", @progbits
