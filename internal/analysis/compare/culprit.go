package compare

func (c *Comparison) culprit() string { return "" }
