# What command.awk and api.awk share.

function escape(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return text ~ /^\./ ? "\\&" text : text
}

function title(section) {
	print ".\\\" Written by `make update-manual`."
	print ".TH JITREG " section " \"\" \"" version "\""
	print ".nr HY 0\n.nh"
	print ".ad l"
}

function point_to_manual() {
	print ".PP\nThe manual starts at README.md, which packages install in /usr/share/doc/jitreg."
}
