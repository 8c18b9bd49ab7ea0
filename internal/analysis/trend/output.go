package trend

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/analysis/compare"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/newfile"
	"github.com/perfrun/perfrun/internal/render/termtext"
)

// The files that Publish saves.
const (
	PageFile = "trend.html"
	CSVFile  = "trend.csv"
)

// Format is what Publish prints, and a flag's value. The zero value is text.
type Format string

// Set accepts a format's name in any letter case.
func (f *Format) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains([]string{"text", "markdown", "json", "csv"}, text) {
		return errors.New("the formats are text, markdown, json and csv")
	}
	*f = Format(text)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the value in help.
func (*Format) Type() string { return "format" }

func (t *Trend) render(format Format, color bool) ([]byte, error) {
	switch format {
	case "markdown":
		return t.document(nil).Markdown(2), nil
	case "csv":
		return t.csv()
	case "json":
		data, err := json.MarshalIndent(t, "", "  ")
		return append(data, '\n'), err
	}
	return []byte(t.terminal(color)), nil
}

// Publish ends a command: it prints the warnings to stderr and the trend to
// stdout, saves the page and the CSV in dir, and returns an error with the exit code.
func (t *Trend) Publish(stdout, stderr io.Writer, format Format, dir string) error {
	status, _ := t.status()
	data, err := t.render(format, termtext.WantsColor(stdout))
	if err == nil {
		err = compare.Printout{Format: compare.Format(format), Data: data, Warnings: t.Warnings, Failures: t.Failures, FailureLabel: status + ":"}.Print(stdout, stderr)
	}
	if err != nil {
		return err
	}
	if err := t.save(dir); err != nil {
		return fmt.Errorf("saving the page and the CSV: %w; choose another folder with --output", err)
	}
	_, _ = fmt.Fprintf(stderr, "page: %s\ndata: %s\n", filepath.Join(dir, PageFile), filepath.Join(dir, CSVFile))
	return exit.With(t.ExitCode)
}

func (t *Trend) save(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	html, htmlErr := t.document(t.linksFrom(dir)).HTML()
	table, tableErr := t.csv()
	if err := errors.Join(htmlErr, tableErr); err != nil {
		return err
	}
	if err := newfile.Replace(filepath.Join(dir, PageFile), html); err != nil {
		return err
	}
	return newfile.Replace(filepath.Join(dir, CSVFile), table)
}
