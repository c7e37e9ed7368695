package config

import (
	"fmt"
	"slices"
	"time"

	"millrace/domain"
)

// Invocation says what answers one invocationType of the RTIL call.
type Invocation struct {
	Flow string
	// LoadStep is the step whose ok_if fails when nothing is staged under the key. It may be empty.
	LoadStep string
}

// rtilPatience is how long the client waits unless it is told otherwise.
const rtilPatience = 180 * time.Second

func decodeRTIL(f field, flows map[string]*Flow) map[string]Invocation {
	invocations := map[string]Invocation{}
	for _, i := range f.named() {
		i.section("flow", "load_step")
		named, load := i.get("flow").required("name the flow that answers this type"), i.get("load_step")
		invocation := Invocation{Flow: named.textOr(""), LoadStep: load.textOr("")}
		checkKnown(named, "flow", invocation.Flow, flows)
		if flow := flows[invocation.Flow]; flow != nil {
			checkInvoked(named, flow)
			checkLoadStep(load, invocation.LoadStep, flow)
		}
		invocations[i.key] = invocation
	}
	return invocations
}

func checkInvoked(f field, flow *Flow) {
	switch {
	case flow.OnFailure != domain.FailureReturn:
		f.fail(fmt.Sprintf("flow %s would keep a failed message, though the client rolls back and sends again", flow.Name),
			"give the flow on_failure: return")
	case flow.Deadline >= rtilPatience:
		f.fail(fmt.Sprintf("the deadline of flow %s, %s, is not under the 180s that the client waits", flow.Name, formatDuration(flow.Deadline)),
			"shorten the deadline, like deadline: 150s")
	}
}

func checkLoadStep(f field, name string, flow *Flow) {
	if !f.set() {
		return
	}
	names := flow.StepNames()
	switch at := slices.Index(names, name); {
	case at < 0:
		f.failOnce(fmt.Sprintf("flow %s has no step named %s", flow.Name, f.quoted()), suggest(name, names))
	case flow.Steps[at].OkIf == nil:
		f.fail(fmt.Sprintf("step %s has no ok_if, so it cannot tell an unknown key", f.quoted()), "give it one that is false when nothing was found")
	}
}

func describeRTIL(invocations map[string]Invocation) object {
	described := object{}
	for name, i := range invocations {
		o := object{"flow": i.Flow}
		o.putIf(i.LoadStep != "", "load_step", i.LoadStep)
		described[name] = o
	}
	return described
}

func rtilSchema() *schema {
	return namedSchema("Turns on the RTIL call of Oracle Retail clients, by invocationType.", sectionSchema("What answers this type.", keys{
		"flow":      textSchema("Required. A flow with on_failure: return, and a deadline under 180s."),
		"load_step": textSchema("The step whose ok_if is false when nothing is staged under the key."),
	}))
}
