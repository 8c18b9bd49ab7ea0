package loader

import (
	"regexp"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfc"
	"github.com/perfrun/perfrun/internal/format/recording/offcpu"
	"github.com/perfrun/perfrun/internal/scenario"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (l *loader) checkProfiling(at string, c *scenario.Component) {
	p := c.Profiling
	if p == nil {
		return
	}
	if p.AsyncProfilerOptions != "" {
		if err := jfc.CheckProfilerOptions(p.AsyncProfilerOptions); err != nil {
			l.Refuse(at+".profiling.asyncProfilerOptions", "%v", err)
		}
	}
	for key, value := range p.JFREvents {
		if err := jfc.CheckSetting(key, value); err != nil {
			l.Refuse(at+".profiling.jfrEvents."+key, "%v", err)
		}
	}
	if len(p.JFREvents) > 0 && len(p.JFRConfigurations) == 0 {
		l.Warn(at+".profiling.jfrEvents", "has no effect, since jfrConfigurations: [] turns JFR off")
	}
	if _, err := offcpu.NewIdleList(p.IdleWaits); err != nil {
		l.Refuse(at+".profiling.idleWaits", "%v", err)
	}
	if p.WallInterval != 0 && p.WallInterval.Std() < time.Millisecond {
		l.Refuse(at+".profiling.wallInterval", "is under 1ms, at which sampling would be most of the work; try 20ms")
	}
	if p.JVMOptionsEnv != "" && !variableName.MatchString(p.JVMOptionsEnv) {
		l.Refuse(at+".profiling.jvmOptionsEnv", "%q is not the name of a variable, such as JAVA_OPTS", p.JVMOptionsEnv)
	}
	if p.Runtime == "go" && c.Pprof == 0 && c.Builtin == "" && !scenario.IsAgent(at[len("components."):]) {
		l.Conflict([]string{at + ".profiling.runtime", at + ".pprof"}, "a Go program is profiled through its /debug/pprof endpoint; set pprof to its port")
	}
}
