package logs

import "bytes"

// level is what a line says of itself.
type level int

const (
	unmarked level = iota
	routine
	warning
	failure
	// exception is the first line of a Java or Python exception, which may belong to the message before it.
	exception
)

// levelWithin is how far into a line its level is looked for.
const levelWithin = 200

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// levelOf goes by the first word that names a level, so "INFO no error" is routine. It runs
// on every line during the measurement, which a regular expression would be too slow for.
func levelOf(line []byte) level {
	if line[0] == ' ' || line[0] == '\t' {
		return unmarked
	}
	for start := 0; start < min(len(line), levelWithin); start++ {
		end := start
		for end < len(line) && isLetter(line[end]) {
			end++
		}
		if end-start >= len("ERR") {
			if found := levelOfWord(line[:start], line[start:end], line[end:]); found != unmarked {
				return found
			}
		}
		start = end
	}
	return unmarked
}

func levelOfWord(before, word, after []byte) level {
	follows := func(text string) bool { return bytes.HasSuffix(before, []byte(text)) }
	precedes := func(text string) bool { return bytes.HasPrefix(after, []byte(text)) }
	if follows("_") || precedes("_") { // in the name of a variable
		return unmarked
	}
	named := unmarked
	switch string(word) {
	case "INFO", "INF", "DEBUG", "DBG", "TRACE", "TRC", "NOTICE", "info", "debug", "trace", "notice":
		named = routine
	case "WARN", "WARNING", "WRN", "Warning", "warn", "warning":
		named = warning
	case "ERROR", "ERR", "FATAL", "FTL", "SEVERE", "CRITICAL", "PANIC", "Error", "Fatal", "Traceback", "error", "fatal", "panic":
		named = failure
	case "Exception":
		if precedes(" in thread") {
			return failure
		}
	}
	// In lower case these are ordinary words, unless they are set apart.
	if named != unmarked && (word[0] < 'a' || precedes(":") || follows("[") || follows("level=") || follows(`level":"`)) {
		return named
	}
	if word[0] < 'a' && (bytes.HasSuffix(word, []byte("Exception")) || bytes.HasSuffix(word, []byte("Error"))) &&
		(precedes(":") || len(after) == 0 && follows(".")) {
		return exception
	}
	return unmarked
}

// stamped reports whether a line begins as a time or a process id does, and so is a message of its own.
func stamped(line []byte) bool {
	line = bytes.TrimPrefix(line, []byte("["))
	return len(line) > 0 && line[0] >= '0' && line[0] <= '9'
}
