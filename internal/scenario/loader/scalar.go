package loader

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/scenario/suggest"
	"github.com/perfrun/perfrun/internal/scenario/tree"
	"github.com/perfrun/perfrun/internal/scenario/units"
)

const (
	maxSteps = 100
	maxRate  = 1e9
)

func (l *loader) decodeScalar(value template, at tree.Origin, v reflect.Value, path string, f field) {
	text := value.String()
	l.written[path] = &written{value: value, at: at}
	var err error
	switch {
	case v.Type() == thresholdType:
		v.Addr().Interface().(*scenario.Threshold).Text = text // parsed once the scenario's metrics are known
	case v.Type() == jfcType:
		err = l.readJFC(strings.TrimSpace(text), at, v.Addr().Interface().(*scenario.JFRConfiguration))
	case v.Kind() == reflect.String && len(f.enum) == 0:
		v.SetString(text)
		l.noteText(path, v.Type() == secretType && !plainHeader(path, text))
	default:
		if err = parseScalar(text, v, f); err == nil {
			err = checkRange(v, f)
		}
	}
	if err != nil {
		l.unreadable(at, path, "%s %v", quoteValue(value), err)
	}
}

// quoteValue shows a value in a message, with the variables that it came from.
func quoteValue(value template) string {
	quoted := strconv.Quote(value.String())
	if names := value.variables(); len(names) > 0 {
		return fmt.Sprintf("%s (from $%s)", quoted, strings.Join(names, ", $"))
	}
	return quoted
}

func parseScalar(text string, v reflect.Value, f field) (err error) {
	if len(f.enum) > 0 {
		if text, err = parseChoice(text, f.enum); err != nil {
			return err
		}
	}
	var whole int64
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.Kind() == reflect.Bool:
		on, err := units.Bool(text)
		v.SetBool(on)
		return err
	case v.CanFloat():
		parse := units.Number
		if f.key == "cpus" {
			parse = units.Cores
		} else if v.Type() == perSecondType {
			parse = units.PerSecond
		}
		number, err := parse(text)
		v.SetFloat(number)
		return err
	case v.Type() == durationType:
		span, err := units.Duration(text)
		v.SetInt(int64(span))
		return err
	case v.Type() == sizeType:
		whole, err = units.Size(text)
	case v.Type() == bitrateType:
		whole, err = units.Bitrate(text)
	default:
		whole, err = units.Count(text)
	}
	switch {
	case v.CanInt() && !v.OverflowInt(whole):
		v.SetInt(whole)
	case v.CanUint() && !v.OverflowUint(uint64(whole)):
		v.SetUint(uint64(whole))
	default:
		return errors.New("is too large")
	}
	return err
}

// parseChoice accepts any letter case, and - or _ or nothing between words.
func parseChoice(text string, choices []string) (string, error) {
	plain := func(s string) string {
		s = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(s), ".0"))
		return s[:min(len(s), 1)] + strings.NewReplacer("-", "", "_", "", " ", "").Replace(s[min(len(s), 1):])
	}
	for _, choice := range choices {
		if plain(choice) == plain(text) {
			return choice, nil
		}
	}
	advice := ""
	if near := suggest.Nearest(text, choices); near != "" && len(text) > 2 {
		advice = fmt.Sprintf("; did you mean %q?", near)
	}
	return "", fmt.Errorf("is not one of %s%s", strings.Join(choices, ", "), advice)
}

func checkRange(v reflect.Value, f field) error {
	if least, ok := f.bound(f.min, v.Type()); ok && magnitude(v) < least {
		return errors.New("is too small; the least is " + f.min)
	}
	if most, ok := f.bound(f.max, v.Type()); ok && magnitude(v) > most {
		return errors.New("is too large; the most is " + f.max)
	}
	return nil
}

// bound reads a min or max tag, which is written like a value of the setting.
func (f field) bound(tag string, t reflect.Type) (float64, bool) {
	v := reflect.New(t).Elem()
	if tag == "" || parseScalar(tag, v, f) != nil {
		return 0, false
	}
	return magnitude(v), true
}

func magnitude(v reflect.Value) float64 {
	switch {
	case v.CanInt():
		return float64(v.Int())
	case v.CanUint():
		return float64(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	return 0
}

// formatScalar writes what parseScalar reads back exactly.
func formatScalar(v reflect.Value) string {
	switch {
	case v.Type() == durationType:
		text := scenario.Duration(v.Int()).String()
		if strings.HasSuffix(text, "m0s") {
			text = strings.TrimSuffix(text, "0s")
		}
		return text
	case v.Type() == sizeType:
		return units.FormatSize(v.Int())
	case v.Type() == bitrateType:
		return units.FormatBitrate(v.Int())
	case v.Type() == perSecondType:
		return formatRate(v.Float())
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return fmt.Sprint(v.Interface())
}

func (l *loader) decodeRate(n *tree.Node, rate *scenario.Rate, path string) {
	items := itemsOf(n)
	if len(items) == 0 || len(items) > maxSteps {
		l.unreadable(n.At, path, "takes 1 to %d steps, not %d", maxSteps, len(items))
		return
	}
	rate.Mode = scenario.RateFixed
	if len(items) > 1 {
		rate.Mode = scenario.RateSteps
	}
	for _, item := range items {
		value, ok := l.scalar(item, path)
		if !ok {
			continue
		}
		l.written[path] = &written{value: value, at: n.At}
		perSecond, err := units.PerSecond(value.String())
		switch mode, _ := parseChoice(value.String(), []string{scenario.RateMax, scenario.RateFind}); {
		case mode != "" && len(items) == 1:
			rate.Mode = mode
		case mode != "":
			l.unreadable(item.At, path, "a step is a number; %s stands alone", mode)
		case err != nil:
			l.unreadable(item.At, path, "%s %v; max and find are the other choices", quoteValue(value), err)
		case perSecond < 0.001 || perSecond > maxRate:
			l.unreadable(item.At, path, "%s is not between 0.001 and 1G a second; write max for no limit, or find to search", quoteValue(value))
		default:
			rate.PerSecond = append(rate.PerSecond, perSecond)
		}
	}
}
