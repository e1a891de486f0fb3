# Reads jitreg.h, and prints the library for an architecture that jitreg does not support: every
# call is there, and does nothing.

BEGIN {
	print "#include \"jitreg/jitreg.h\"\n\n#include <errno.h>\n"
	print "#pragma GCC diagnostic ignored \"-Wunused-parameter\""
}

function body(prototype) {
	if (prototype ~ /^void [a-z]/)
		return ""
	if (prototype ~ /^const char \*[a-z]/)
		return "\treturn \"jitreg does not support this architecture\";\n"
	# Programs use these as conditions, and would take an error for a find.
	if (prototype ~ /^int jitreg_(lookup|walk_next|walk_calls)_sized\(/)
		return "\treturn 0;\n"
	if (prototype ~ /^(int|ptrdiff_t) [a-z]/)
		return "\treturn -ENOSYS;\n"
	print "stubs.awk has no result for " prototype >"/dev/stderr"
	exit 1
}

prototype != "" || (/^[a-z].*[ *]jitreg_[a-z0-9_]+\(/ && !/^(static|typedef) /) {
	prototype = prototype $0 "\n"
	if (sub(/;.*/, "", prototype)) {
		printf "\n%s\n{\n%s}\n", prototype, body(prototype)
		prototype = ""
	}
}
