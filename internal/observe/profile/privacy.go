package profile

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/format/jfc"
)

const jvmInformation = "jdk.JVMInformation"

// private lists the events, and their fields, in which a JVM repeats what it was started with.
var private = map[string][]string{
	"jdk.InitialEnvironmentVariable": {"value"},
	"jdk.InitialSystemProperty":      {"value"},
	"jdk.InitialSecurityProperty":    {"value"},
	"jdk.SystemProcess":              {"commandLine"},
	"jdk.ProcessStart":               {"command"},
	"jdk.JavaAgent":                  {"options"},
	"jdk.NativeAgent":                {"options"},
	jvmInformation:                   {"jvmArguments", "javaArguments"},
}

// privacySettings turns off the private events that were not asked for, and turns on the record
// of settings. The JVM's description stays, and has its arguments masked afterwards.
func privacySettings(asked jfc.Settings) jfc.Settings {
	settings := jfc.Settings{"jdk.ActiveSetting#enabled": "true"}
	for event := range private {
		if key := event + "#enabled"; event != jvmInformation && asked[key] != "true" {
			settings[key] = "false"
		}
	}
	return settings
}

func askedPrivate(asked jfc.Settings) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(private)), func(event string) bool { return asked[event+"#enabled"] != "true" })
}

// masked hides a private field's text and keeps its length, so that it can be overwritten in place.
func masked(field, text string) []byte {
	stars := func(text string) string { return strings.Repeat("*", len(text)) }
	switch field {
	case "javaArguments":
		if main, rest, found := strings.Cut(text, " "); found {
			return []byte(main + " " + stars(rest))
		}
		return []byte(text)
	case "jvmArguments":
		words := strings.Split(text, " ")
		for i, word := range words {
			// No name tells which values are secret, so only those of the JVM's own flags stay.
			name, value, assigns := strings.Cut(word, "=")
			switch own := strings.HasPrefix(word, "-X") || strings.HasPrefix(word, "--add-"); {
			case own && !strings.HasPrefix(word, "-XX:On"):
			case strings.HasPrefix(word, "-") && assigns:
				words[i] = name + "=" + stars(value)
			default:
				words[i] = stars(word)
			}
		}
		return []byte(strings.Join(words, " "))
	}
	return bytes.Repeat([]byte("*"), len(text))
}
