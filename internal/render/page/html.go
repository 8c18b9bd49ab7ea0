package page

import (
	"bytes"
	"embed"
	"html/template"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/perfrun/perfrun/internal/render/chart"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

var (
	//go:embed assets/*.html
	templateFiles embed.FS
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/chart.css
	chartStyle string
	//go:embed assets/page.js
	readoutScript string
	//go:embed assets/timeline.js
	timelineScript string
	//go:embed assets/export.js
	exportScript string
	//go:embed assets/links.js
	linksScript string
)

// AddressScript defines address, through which a page's scripts keep their state in its address.
//
//go:embed assets/address.js
var AddressScript string

func script() template.JS {
	return template.JS("\"use strict\";\n{\n" + AddressScript + readoutScript + timelineScript + exportScript + linksScript + "}")
}

// templates are parsed on first use, as most starts of the binary are agents, which write no page.
var templates = sync.OnceValue(func() *template.Template {
	set := template.New("page.html")
	return template.Must(set.Funcs(template.FuncMap{
		"line":   termtext.Line,
		"lines":  func(lines []string) string { return strings.Join(termtext.Lines(lines...), "\n") },
		"style":  func() template.CSS { return template.CSS(pageStyle + chartStyle) },
		"script": script,
		"markup": func(m Markup) template.HTML { return template.HTML(m) },
		"blocks": func(blocks []Block) (template.HTML, error) {
			var out strings.Builder
			for _, block := range shown(blocks) {
				if err := set.ExecuteTemplate(&out, reflect.TypeOf(block).Name(), block); err != nil {
					return "", err
				}
			}
			return template.HTML(out.String()), nil
		},
		"chart": func(c chart.Chart) (template.HTML, error) {
			var out strings.Builder
			err := c.WriteHTML(&out)
			return template.HTML(out.String()), err
		},
	}).ParseFS(templateFiles, "assets/*.html"))
})

// HTML writes the page as one file that loads nothing else.
func (p Page) HTML() ([]byte, error) {
	p.Sections = slices.DeleteFunc(slices.Clone(p.Sections), func(s Section) bool { return len(shown(s.Blocks)) == 0 })
	var out bytes.Buffer
	err := templates().Execute(&out, p)
	return out.Bytes(), err
}
