package jfc

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

const span = `\d+ ?(ns|us|ms|s|m|h|d)`

var settingKey = regexp.MustCompile(`^[\pL_$][\pL\pN_$.]*#[\pL_$][\pL\pN_$]*$`)

// forms holds the settings that the JDK defines. An event may define others of its own.
var forms = map[string]struct {
	pattern *regexp.Regexp
	example string
}{
	"enabled":    {regexp.MustCompile(`^(true|false)$`), "true or false"},
	"stackTrace": {regexp.MustCompile(`^(true|false)$`), "true or false"},
	"threshold":  {regexp.MustCompile(`^(0|infinity|` + span + `)$`), "a whole number and a unit, such as 10 ms"},
	"cutoff":     {regexp.MustCompile(`^(0|infinity|` + span + `)$`), "a whole number and a unit, such as 10 ms"},
	"period":     {regexp.MustCompile(`^(0|infinity|everyChunk|beginChunk|endChunk|` + span + `)$`), "everyChunk, beginChunk, endChunk or a time such as 1 s"},
	"throttle":   {regexp.MustCompile(`^(off|\d+ ?/ ?(ns|us|ms|s|m|h|d)|` + span + `)$`), "off or a rate such as 100/s"},
}

// CheckSetting checks one entry of jfrEvents, such as jdk.ThreadPark#threshold and 1 ms.
func CheckSetting(key, value string) error {
	if !settingKey.MatchString(key) {
		return fmt.Errorf("%q is not of the form EVENT#SETTING, such as jdk.ThreadPark#threshold", key)
	}
	_, setting, _ := strings.Cut(key, "#")
	for known := range forms {
		if setting != known && (strings.EqualFold(setting, known) || setting+"d" == known) {
			return fmt.Errorf("there is no setting %q; did you mean %q?", setting, known)
		}
	}
	if strings.TrimSpace(value) == "" || strings.ContainsFunc(value, unicode.IsControl) {
		return errors.New("the value must be one line of text, and not empty")
	}
	return checkValue(setting, value)
}

func checkValue(setting, value string) error {
	if form, known := forms[setting]; known && !form.pattern.MatchString(value) {
		return fmt.Errorf("%q is not a value for %s; write %s", value, setting, form.example)
	}
	return nil
}

var withSpace = regexp.MustCompile(`^(\d+) ?(ns|us|ms|s|m|h|d)$`)

// Normal writes a time as 10 ms, the only form that every JDK reads. Other values stay as they are.
func Normal(key, value string) string {
	switch _, setting, _ := strings.Cut(key, "#"); {
	case setting != "threshold" && setting != "period" && setting != "cutoff":
		return value
	case value == "0":
		return "0 ns"
	}
	return withSpace.ReplaceAllString(value, "$1 $2")
}
