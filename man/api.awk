# Turns jitreg.h into jitreg(3): comments at the margin become text, and declarations examples.

function emit(line) {
	body = body line "\n"
}

function emit_code(line) {
	if (!in_code)
		emit(".PP\n.EX")
	in_code = 1
	if (line !~ /\);$/) # Further parameters stay under the first.
		sub(/^        /, "    ", line)
	emit(escape(line))
}

function end_code() {
	if (in_code)
		emit(".EE")
	in_code = 0
}

/^#/ || /^extern "C"/ || /clang-format|SPDX/ { next }

# The inline wrappers show as plain functions, and what they call does not show.
in_body { in_body = $0 != "}"; next }
/^\{$/ { in_body = 1; next }
/^[a-z].*_sized\(/ || hiding { hiding = $0 !~ /;$/; next }

/^\/\*/ || in_comment {
	if (!in_comment) {
		end_code()
		emit(".PP")
	}
	in_comment = $0 !~ /\*\/$/
	sub(/ *\*\/$/, "")
	if ($0 == " *")
		emit(".PP")
	sub(/^(\/\*| \*) ?/, "")
	if ($0 != "")
		emit(escape($0))
	next
}

/^$/ || /^\}$/ { end_code(); next }

{
	if (is_wrapper)
		$0 = substr($0, length("static inline ") + 1)
	is_wrapper = sub(/^static inline /, "") || is_wrapper
	if (is_wrapper && sub(/\)$/, ");"))
		is_wrapper = 0
	if (/^[a-z]/ && !/^typedef/ && match($0, /jitreg_[a-z_]+\(/))
		names = names ",\n" substr($0, RSTART, RLENGTH - 1)
	emit_code($0)
}

END {
	end_code()
	title(3)
	print ".SH NAME\njitreg" names "\n\\- describe generated code to debuggers, unwinders and profilers"
	print ".SH SYNOPSIS\n.EX\n#include <jitreg.h>\n.PP"
	print "cc program.c $(pkg\\-config \\-\\-cflags \\-\\-libs jitreg)\n.EE"
	printf ".SH DESCRIPTION\n%s", body
	print ".SH SEE ALSO\n.BR jitreg (1)"
	point_to_manual()
}
