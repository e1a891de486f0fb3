# Functions with no unwind information. Each is long f(long (*callee)(long), long x), and takes a
# different path for x = 0, 1 and 2. They are copied before they run, so they use no addresses.
	.intel_syntax noprefix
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
	.globl shapes
shapes:
	.section .rodata

	function two_epilogues
	test rsi, rsi
	jz 2f
	push rbx
	push rbp
	sub rsp, 24
	xor ebp, ebp
	mov rbx, rsi
	call rdi
	cmp rbx, 1
	je 1f
	add rsp, 24
	pop rbp
	pop rbx
2:	ret
1:	mov rbp, [rsp + 24]
	mov rbx, [rsp + 32]
	lea rsp, [rsp + 40]
	ret
9:
	function tail_call
	push r12
	mov r12, rdi
	call rdi
	mov rax, r12
	pop r12
	jmp rax
9:
	function alloca
	push rbp
	mov rbp, rsp
	push r15
	push rax
	mov r15, rsi
1:	shl rsi, 4
	sub rsp, rsi
	dec r15
	jg 1b
	call rdi
	mov r15, [rbp - 8]
	leave
	ret
9:
	function realigned_with_a_link
	push rbx
	mov rbx, rsp
	and rsp, -64
	sub rsp, 64
	mov [rsp + 16], rbx
	xor ebx, ebx
	call rdi
	mov rsp, [rsp + 16]
	pop rbx
	ret
9:
	function realigned_as_gcc_does
	lea r10, [rsp + 8]
	and rsp, -32
	push [r10 - 8]
	push rbp
	mov rbp, rsp
	push r10
	push rbx
	xor ebx, ebx
	xor r10d, r10d
	call rdi
	pop rbx
	pop r10
	pop rbp
	lea rsp, [r10 - 8]
	ret
9:
	function probed
	lea r11, [rsp - 0x2000]
1:	sub rsp, 0x1000
	or qword ptr [rsp], 0
	cmp rsp, r11
	jne 1b
	push rax
	call rdi
	add rsp, 0x2008
	ret
9:
	function table_and_data
	push rbx
	mov rbx, [rip + 5f]
	lea rax, [rip + 4f]
	movsxd rcx, dword ptr [rax + 4 * rsi]
	add rax, rcx
	jmp rax
4:	.long 1f - 4b, 2f - 4b, 3f - 4b
1:	call rdi
	pop rbx
	ret
5:	.quad 0x5050505050505050
2:	push rax
	push rax
	call rdi
	add rsp, 16
3:	pop rbx
	ret
9:
	function call_that_never_returns
	cmp rsi, 3
	jb 1f
	push rax
	call rsi
1:	push r13
	xor r13d, r13d
	call rdi
	pop r13
	ret
9:
	.data
	.quad 0
	.globl unprovable
unprovable:
	.section .rodata

	function switched_stack
	push rbx
	mov rbx, rsp
	not rbx
	and rsp, -64
	call rdi
	not rbx
	mov rsp, rbx
	pop rbx
	ret
9:
	.data
	.quad 0
	.section .note.GNU-stack, "", @progbits
