package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/newfile"
)

func newJFRFlameCommand() *cobra.Command {
	var request recording.DrawRequest
	var output string
	cmd := &cobra.Command{
		Use:   "flame FILE",
		Short: "Draw a recording or a Go pprof file as a flame graph, collapsed stacks or pprof",
		Example: "  perfrun jfr flame broker.jfr --view alloc --output alloc.html\n" +
			"  perfrun jfr flame broker.jfr --format collapsed --threads",
		Args: usage(cobra.ExactArgs(1)),
	}
	var views []string
	for _, view := range recording.Views() {
		views = append(views, string(view))
	}
	view := jfrChoiceFlag(cmd, "view", "", "what to weigh stacks by (default cpu, or a pprof file's own)", views...)
	format := jfrChoiceFlag(cmd, "format", "html", "output format", "html", "collapsed", "pprof")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the file to write (default: standard output)")
	cmd.Flags().BoolVar(&request.ByThread, "threads", false, "put each stack under its thread's name")
	cmd.Flags().StringVar(&request.SampleType, "value", "", "the kind of value to show, such as samples in place of bytes or time")
	cmd.Flags().StringArrayVar(&request.Idle, "idle", nil, "with --view offcpu, a `rule` for waits to leave out as idle: METHOD, CALLER > METHOD or thread:NAME (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(request.Idle) > 0 && view.value != string(recording.OffCPU) {
			return exit.Inputf("--idle filters only the off-CPU view; add --view offcpu")
		}
		if file, ok := cmd.OutOrStdout().(*os.File); ok && output == "" && format.value != "collapsed" && term.IsTerminal(int(file.Fd())) {
			return exit.Inputf("%s is not for a terminal; add --output FILE, or use --format collapsed", format.value)
		}
		request.Path, request.View, request.Format, request.Output = args[0], recording.View(view.value), format.value, output
		write, warnings, err := recording.Draw(cmd.Context(), request)
		jfrWarn(cmd, warnings)
		if err != nil {
			return jfrError(err)
		}
		return jfrError(jfrWrite(cmd, output, write))
	}
	return cmd
}

func jfrWrite(cmd *cobra.Command, output string, write func(io.Writer) error) error {
	if output == "" || output == "-" {
		return write(cmd.OutOrStdout())
	}
	return newfile.Write(output, func(file *os.File) error { return write(file) })
}
