package jfc

import (
	"encoding/xml"
	"errors"
	"fmt"
	"strings"
)

// parser follows the tokens of one file. Events may lie at any depth, as in a <category>.
type parser struct {
	settings    Settings
	checkValues bool

	rooted         bool
	depth          int
	event, setting string
	value          strings.Builder
}

func (p *parser) take(token xml.Token) error {
	switch token := token.(type) {
	case xml.Directive:
		return errors.New("a .jfc file may not have a DOCTYPE or other declarations; remove it")
	case xml.StartElement:
		return p.start(token)
	case xml.CharData:
		if p.setting != "" {
			p.value.Write(token)
		}
	case xml.EndElement:
		p.depth--
		return p.end(token.Name.Local)
	}
	return nil
}

func (p *parser) start(element xml.StartElement) error {
	if p.depth++; p.depth > maxDepth {
		return fmt.Errorf("elements nest deeper than %d levels", maxDepth)
	}
	if p.depth == 1 {
		return p.root(element)
	}
	name := attribute(element, "name")
	switch element.Name.Local {
	case "event":
		if name == "" || strings.Contains(name, "#") || p.event != "" {
			return errors.New(`an <event> needs a name without "#" and cannot lie in another, as in <event name="jdk.ThreadPark">`)
		}
		p.event = name
	case "setting":
		if name == "" || p.event == "" || p.setting != "" {
			return errors.New(`a <setting> needs a name and lies in an <event>, as in <setting name="enabled">`)
		}
		p.setting = name
		p.value.Reset()
	}
	return nil
}

func (p *parser) root(element xml.StartElement) error {
	switch version := attribute(element, "version"); {
	case p.rooted:
		return errors.New("a second root element; a file has one <configuration>")
	case element.Name.Local != "configuration":
		return fmt.Errorf("the root element is <%s>, not <configuration>", element.Name.Local)
	case !strings.HasPrefix(version, "2."):
		return fmt.Errorf(`the configuration has version %q, but JDK 11 and later read only version="2.0"`, version)
	case attribute(element, "label") == "":
		return errors.New(`jfr configure refuses a <configuration> without a label; add label="..."`)
	}
	p.rooted = true
	return nil
}

func (p *parser) end(element string) error {
	switch element {
	case "event":
		p.event = ""
	case "setting":
		key, setting, value := p.event+"#"+p.setting, p.setting, strings.TrimSpace(p.value.String())
		p.settings[key], p.setting = value, ""
		if !p.checkValues {
			return nil
		}
		if err := checkValue(setting, value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
