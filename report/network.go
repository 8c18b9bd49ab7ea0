package report

import (
	"fmt"
	"strings"

	"github.com/perfrun/perfrun/internal/render/page"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/result/metric"
)

func networkSection(r *run) page.Section {
	section := page.Section{Title: "Network"}
	if len(r.Network) == 0 {
		return section
	}
	table := page.Table{Columns: []string{"Rule", "Held", "Mechanism", "Matched", "Delayed", "Dropped", "Overflow", "Late", "Connections", "Round trip", "Before"}}
	for _, rule := range r.Network {
		table.Add(networkRow(rule)...)
	}
	section.Add(table.Compact().Folded(shownRows)...)
	section.Add(page.Text("The counts are of packets, in all of a rule's directions, and of the connections that it ended. " +
		"The round trip is the median of pings while the rule held, under every rule on that link; before is that with no rule."))
	return section
}

func networkRow(rule result.NetworkRule) []page.Cell {
	held := "whole run"
	if !rule.Throughout {
		if held = "once"; rule.Turns != 1 {
			held = fmt.Sprintf("%s times", metric.Integer(int64(rule.Turns)))
		}
	}
	var matched, delayed, dropped, overflow, late, connections, trip, before page.Cell
	unlessZero := func(count int64) (cell page.Cell) {
		if count > 0 {
			cell = page.Integer(count)
		}
		return cell
	}
	if p := rule.Packets; p != nil {
		matched, delayed, dropped, late = page.Integer(p.Matched), page.Integer(p.Delayed), page.Integer(p.Dropped), unlessZero(p.Late)
		if p.Overflow > 0 {
			overflow = page.Integer(p.Overflow).In(page.Bad)
		}
		if p.Matched == 0 && rule.Connections == nil {
			matched = matched.In(page.Bad)
		}
	}
	if rule.Connections != nil {
		connections = page.Integer(*rule.Connections)
	} else if rule.Packets == nil {
		matched = page.NoData
	}
	if t := rule.RoundTrip; t.Pings > 0 {
		if trip = page.Number("no answer"); t.Median != nil {
			trip = seconds(*t.Median)
		}
		if before = page.Number("no answer"); t.Before != nil {
			before = seconds(*t.Before)
		}
	}
	return []page.Cell{
		page.Word(join(" ", rule.Action, rule.Target)), page.Word(held), page.Word(strings.Join(rule.Mechanisms, ", ")),
		matched, delayed, dropped, overflow, late, connections, trip, before,
	}
}
