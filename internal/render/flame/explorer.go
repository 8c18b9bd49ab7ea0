package flame

import (
	_ "embed"
	"encoding/json"
	"html/template"
	"strings"
)

var (
	//go:embed assets/track.js
	trackScript string
	//go:embed assets/heatmap.js
	heatmapScript string
	//go:embed assets/explorer.js
	explorerScript string
)

// A Track is one view of one recording, over time.
type Track struct {
	Name    string   `json:"name"`    // of the recording
	Replica string   `json:"replica"` // which may have several recordings
	View    string   `json:"view"`
	Title   string   `json:"title"`   // of the view
	Command string   `json:"command"` // draws the same, once --from and --to are added
	From    float64  `json:"from"`    // in seconds
	To      float64  `json:"to"`
	Round   float64  `json:"round"` // the Timed's, in milliseconds
	Only    bool     `json:"only"`  // a time is not to be set against the rest
	Notes   []string `json:"notes"`
	Packed  string   `json:"packed"` // from Timed.Pack
}

// Explorer is the part of a page that draws the flame graph of the time that the page's address selects, with a heatmap to select in.
func Explorer(tracks []Track) (template.HTML, error) {
	encoded, err := json.Marshal(tracks)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = templates().ExecuteTemplate(&out, "explorer", &Graph{
		Data: template.JS(encoded), Style: template.CSS(style), Script: script(trackScript + heatmapScript + explorerScript),
	})
	return template.HTML(out.String()), err
}
