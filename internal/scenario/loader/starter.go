package loader

import _ "embed"

// Starter is a commented scenario for a new user to edit.
//
//go:embed starter.yaml
var Starter string
