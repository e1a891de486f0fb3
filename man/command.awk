# Turns the --help of jitreg, and of each of its commands, into jitreg(1).

function end_block() {
	if (block == "example")
		print ".EE"
	block = ""
}

BEGIN {
	title(1)
	print ".SH NAME\njitreg \\- debug and profile code that a JIT generated\n.SH SYNOPSIS"
}

/^Command: / { end_block(); print ".SH JITREG " toupper($2); next }

/^Usage: / || (block == "usage" && /^ /) {
	if (block == "usage")
		print ".br"
	print ".B " escape(substr($0, length("Usage: ") + 1))
	block = "usage"
	next
}

block == "usage" {
	print NR == 2 ? ".SH DESCRIPTION" : ".PP"
	block = ""
}

/^$/ { end_block(); print ".PP"; next }

/^  [^ ].*  +[^ ]/ && block != "example" {
	text = substr($0, 3)
	match(text, /  +/)
	print ".TP\n.B " escape(substr(text, 1, RSTART - 1))
	print escape(substr(text, RSTART + RLENGTH))
	block = "list"
	next
}

/^   / && block == "list" { sub(/^ +/, ""); print escape($0); next }

/^  / && block != "example" { print ".EX"; block = "example" }

{ print escape($0) }

END {
	end_block()
	print ".SH SEE ALSO\n.BR jitreg (3),\n.BR gdb (1),\n.BR perf (1)"
	point_to_manual()
}
