package page

import "github.com/perfrun/perfrun/internal/render/chart"

// EachChart visits every chart, those in folds and notes too.
func (p Page) EachChart(visit func(chart.Chart)) {
	for _, section := range p.Sections {
		eachChart(section.Blocks, visit)
	}
}

func eachChart(blocks []Block, visit func(chart.Chart)) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Charts:
			for _, c := range b {
				visit(c)
			}
		case Fold:
			eachChart(b.Blocks, visit)
		case Note:
			eachChart(b.Blocks, visit)
		}
	}
}
