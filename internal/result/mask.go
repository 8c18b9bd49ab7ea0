package result

// MaskText passes all free text, which may quote a component or a client library, through mask.
func (r *Result) MaskText(mask func(string) string) {
	r.Workload = r.Workload.MaskRequests(mask)
	lists := [][]string{r.Delivery.SendErrors}
	for i := range r.Warnings {
		r.Warnings[i].Message = mask(r.Warnings[i].Message)
	}
	for i := range r.Problems {
		r.Problems[i].Message = mask(r.Problems[i].Message)
		lists = append(lists, r.Problems[i].Details, r.Problems[i].LastLines)
	}
	for i := range r.Faults {
		r.Faults[i].Error = mask(r.Faults[i].Error)
		for n, note := range r.Faults[i].Notes {
			r.Faults[i].Notes[n] = mask(note)
		}
	}
	for _, fault := range r.PlannedFaults {
		for key, value := range fault {
			fault[key] = maskSetting(value, mask)
		}
	}
	for i := range r.Spikes {
		r.Spikes[i].Evidence = mask(r.Spikes[i].Evidence)
	}
	for _, c := range r.Components {
		for _, oom := range c.Memory.AllOutOfMemory() {
			oom.Error = mask(oom.Error)
		}
	}
	r.maskObservations(mask)
	for _, list := range lists {
		for i := range list {
			list[i] = mask(list[i])
		}
	}
	labels := make(map[string]string, len(r.Labels))
	for key, value := range r.Labels {
		labels[key] = mask(value)
	}
	r.Labels, r.Description = labels, mask(r.Description)
}

// maskSetting masks the text in a value of JSON, such as a command's words.
func maskSetting(value any, mask func(string) string) any {
	switch value := value.(type) {
	case string:
		return mask(value)
	case []any:
		for i := range value {
			value[i] = maskSetting(value[i], mask)
		}
	}
	return value
}
