version: "2"
linters:
  default: standard
  enable: [depguard, gochecknoinits, misspell, unconvert]
  settings:
    misspell:
      ignore-rules: [mosquitto, disconnecters, continous]
    depguard:
      rules:
        # What reads run directories never imports what makes them. The rule also covers
        # every package that the readers may import, so it holds through other packages too.
        readers:
          files:
            - "**/report/**"
            - "**/jfr/**"
            - "**/internal/{analysis,exit,format,newfile,render,result,scenario,wait}/**"
            - "!**/internal/scenario/loader/**"
            - "!$test"
          deny:
            - {pkg: github.com/perfrun/perfrun/internal/run/, desc: &rule "the run directory is all that lies between running and reporting"}
            - {pkg: github.com/perfrun/perfrun/internal/engine, desc: *rule}
            - {pkg: github.com/perfrun/perfrun/internal/agent, desc: *rule}
            - {pkg: github.com/perfrun/perfrun/internal/driver, desc: *rule}
            - {pkg: github.com/perfrun/perfrun/internal/observe, desc: *rule}
            - {pkg: github.com/perfrun/perfrun/internal/experiment, desc: *rule}
            - {pkg: github.com/perfrun/perfrun/internal/scenario/loader, desc: *rule}
            - {pkg: github.com/perfrun/perfrun/launcher, desc: *rule}
        drivers:
          files: ["**/internal/driver/**", "!$test"]
          deny:
            - {pkg: github.com/perfrun/perfrun/internal/scenario/loader, desc: "a driver needs only the scenario's types"}
            - {pkg: github.com/perfrun/perfrun/configs, desc: "a driver needs only the scenario's types"}
  exclusions:
    rules:
      - {path: internal/testenv/, linters: [gochecknoinits]}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
