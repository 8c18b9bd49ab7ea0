package compare

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/scenario/secret"
)

// component is one component in each of the runs that have it, the base's first.
type component struct {
	name string
	runs [2][]recordedComponent
}

type recordedComponent struct {
	result.Component // its first replica
	run              *result.Result
}

func (c *Comparison) components() (all []*component) {
	byName := map[string]*component{}
	for i, side := range c.sides() {
		for _, run := range side.measured {
			seen := map[string]bool{}
			for _, replica := range run.Result.Components {
				name := cmp.Or(replica.Component, replica.Name)
				if byName[name] == nil {
					byName[name] = &component{name: name}
				}
				if !seen[name] {
					seen[name], byName[name].runs[i] = true, append(byName[name].runs[i], recordedComponent{replica, run.Result})
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all
}

func (c *component) path() string { return "components." + c.name + "." }

func (c *component) all() []recordedComponent { return slices.Concat(c.runs[0], c.runs[1]) }

// always reports whether something holds in every run.
func (c *component) always(holds func(recordedComponent) bool) bool {
	return !slices.ContainsFunc(c.all(), func(r recordedComponent) bool { return !holds(r) })
}

// buildsAlike reports whether every run built it from one commit in one way. The products
// may then still differ in their bytes, by the time or the folder of the build.
func (c *component) buildsAlike() bool {
	first := c.all()[0]
	return c.always(func(r recordedComponent) bool {
		return r.builtFrom() != "" && r.builtFrom() == first.builtFrom() && r.Setup.Build == first.Setup.Build
	})
}

func (r recordedComponent) builtFrom() string {
	if r.Setup == nil || r.Setup.Build == "" || r.run.Revision == nil {
		return ""
	}
	return r.run.Revision.Commit
}

// setupDifferences compares the setups of the runs that recorded one. It also gives the settings of which a part is not known.
func (c *component) setupDifferences() (found []Difference, unknown []string) {
	var sides [2][]map[string]string
	keys, alike := map[string]bool{}, c.buildsAlike()
	for i, runs := range c.runs {
		for _, r := range runs {
			if r.Setup != nil {
				values := flatten(r.Setup, alike)
				sides[i] = append(sides[i], values)
				for key := range values {
					keys[key] = true
				}
			}
		}
	}
	if len(sides[0]) == 0 || len(sides[1]) == 0 {
		return nil, nil
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		var values [2][]string
		for i, side := range sides {
			for _, run := range side {
				values[i] = append(values[i], cmp.Or(run[key], notSet))
			}
			values[i] = slices.Compact(slices.Sorted(slices.Values(values[i])))
		}
		value := values[0][0]
		switch same := len(values[0]) == 1 && slices.Equal(values[0], values[1]); {
		case same && (strings.Contains(value, secret.Hidden) || strings.Contains(value, withSecrets)):
			if key != jvmFlags { // they repeat a variable or the command
				unknown = append(unknown, "the secret in "+c.path()+key)
			}
		case slices.Contains(slices.Concat(values[0], values[1]), notHashed): // such as a data folder, which the first run makes
			unknown = append(unknown, "the content of "+c.path()+key)
		case !same:
			found = append(found, Difference{Setting: c.path() + key, Base: c.withEffects(0, key, values[0]), Candidate: c.withEffects(1, key, values[1])})
		}
	}
	return found, unknown
}

const (
	jvmFlags    = "jvmFlags"
	notHashed   = "not hashed"
	withSecrets = "with secrets"
)

// flatten gives a setup's values by keys such as env.NAME. With skipBuilt, it leaves out what a build made.
func flatten(s *result.Setup, skipBuilt bool) map[string]string {
	values := map[string]string{
		"builtin": s.Builtin, "entrypoint": commandLine(s.Entrypoint), "command": commandLine(s.Command), "client": commandLine(s.Client),
		jvmFlags: strings.Join(s.JVMFlags, " "), "user": s.User, "build": s.Build,
	}
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	maps.Copy(values, s.Options)
	for name, value := range s.Env {
		if values["env."+name] = value; value == "" || value == notSet {
			values["env."+name] = strconv.Quote(value)
		}
	}
	for path, volume := range s.Volumes {
		values["volumes."+path] = volume
	}
	for _, file := range s.Files {
		if values["files."+file.Path] = digestText(file.Digest); file.Executable {
			values["files."+file.Path] += ", executable"
		}
	}
	if s.Program != nil && (!skipBuilt || !s.Program.Built) {
		values["program"] = digestText(s.Program.Digest)
	}
	for _, file := range s.Uses {
		if !skipBuilt || !file.Built {
			values["uses."+file.Path] = digestText(file.Digest)
		}
	}
	return values
}

func digestText(d result.Digest) string {
	if d.Secret {
		return strings.TrimSpace(shortHash(d.SHA256) + " " + withSecrets)
	}
	return cmp.Or(shortHash(d.SHA256), notHashed)
}

// commandLine quotes where it must, so that different commands never read the same.
func commandLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n\"") {
			quoted[i] = strconv.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}

// copied gives the file that a key stands for, from each of a side's runs.
func (c *component) copied(side int, key string) (files []result.CopiedFile) {
	path, isFile := strings.CutPrefix(key, "files.")
	for _, r := range c.runs[side] {
		if !isFile || r.Setup == nil {
			continue
		}
		if i := slices.IndexFunc(r.Setup.Files, func(f result.CopiedFile) bool { return f.Path == path }); i >= 0 {
			files = append(files, r.Setup.Files[i])
		}
	}
	return files
}

// withEffects says before a file's hash whether it replaced one. That is no difference by itself, as it follows from the image.
func (c *component) withEffects(side int, key string, values []string) []string {
	files := c.copied(side, key)
	for i, value := range values {
		at := slices.IndexFunc(files, func(f result.CopiedFile) bool { return strings.HasPrefix(value, digestText(f.Digest)) })
		if at >= 0 && files[at].Effect != "" {
			values[i] = files[at].Effect + ": " + value
		}
	}
	return values
}
