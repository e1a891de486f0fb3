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
	print ".nh"
	print ".ad l"
}
