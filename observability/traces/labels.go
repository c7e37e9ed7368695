package traces

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"

	"millrace/domain"
	"millrace/internal/config"
)

// What the semantic conventions have no name for.
const (
	groupKey        attribute.Key = "millrace.group"
	idKey           attribute.Key = "millrace.id"
	sequenceKey     attribute.Key = "millrace.sequence"
	stateKey        attribute.Key = "millrace.state"
	stepKey         attribute.Key = "millrace.step"
	chunkKey        attribute.Key = "millrace.chunk"
	attemptKey      attribute.Key = "millrace.attempt"
	classKey        attribute.Key = "millrace.class"
	compensationKey attribute.Key = "millrace.compensates"
	inboxKindKey    attribute.Key = "millrace.inbox.kind"
	causeKey        attribute.Key = "millrace.cause"
	actorKey        attribute.Key = "millrace.actor"
	// peerKey is the name under which viewers such as Jaeger look for the other side of a call.
	peerKey attribute.Key = "peer.service"
)

var (
	system      = text(semconv.MessagingSystemKey, "millrace")
	receiveName = text(semconv.MessagingOperationNameKey, "receive")
	receiveType = text(semconv.MessagingOperationTypeKey, "receive")
	processName = text(semconv.MessagingOperationNameKey, "process")
	processType = text(semconv.MessagingOperationTypeKey, "process")
)

// Versions gives a version of a flow as the log records it.
type Versions func(domain.PlanKey) (*config.Flow, error)

// labels are the names and attributes that all the messages of a version of a flow share.
type labels struct {
	versions Versions
	flows    map[domain.PlanKey]*flowLabels
}

type flowLabels struct {
	receiveName, processName string
	destination              *commonpb.KeyValue
	steps                    []stepLabels
}

type stepLabels struct {
	name           *commonpb.KeyValue
	forwards, undo callLabels
}

type callLabels struct {
	name, outageName string
	attributes       []*commonpb.KeyValue
	chosen           map[string]*callLabels // by backend, in a step that chooses one
}

func newLabels(versions Versions) labels {
	return labels{versions: versions, flows: map[domain.PlanKey]*flowLabels{}}
}

func (l labels) of(key domain.PlanKey) (*flowLabels, error) {
	if known := l.flows[key]; known != nil {
		return known, nil
	}
	flow, err := l.versions(key)
	if err != nil {
		return nil, err
	}
	made := &flowLabels{receiveName: "receive " + key.Flow, processName: "process " + key.Flow, destination: text(semconv.MessagingDestinationNameKey, key.Flow)}
	for _, step := range flow.Steps {
		labels := stepLabels{name: text(stepKey, step.Name), forwards: labelChoices(step.Call)}
		if step.Compensate != nil {
			labels.undo = labelChoices(step.Compensate.Call, text(compensationKey, step.Name))
		}
		made.steps = append(made.steps, labels)
	}
	l.flows[key] = made
	return made, nil
}

// labelChoices labels a call for each backend that it may go to.
func labelChoices(call config.Call, more ...*commonpb.KeyValue) callLabels {
	labels := labelCall(&call)
	labels.attributes = append(labels.attributes, more...)
	if choice := call.Choice; choice != nil {
		labels.chosen, call.Choice = map[string]*callLabels{}, nil
		for _, call.Backend = range choice.Among {
			labels.chosen[call.Backend] = new(labelChoices(call, more...))
		}
	}
	return labels
}

// labelCall names the path as it is configured, since the one that was sent may quote the document.
func labelCall(call *config.Call) callLabels {
	labels := callLabels{
		name: call.Method, outageName: "wait for backend " + call.Backend,
		attributes: []*commonpb.KeyValue{text(peerKey, call.Backend), text(semconv.HTTPRequestMethodKey, call.Method)},
	}
	if call.Kind != config.KindHTTP {
		labels.name, labels.attributes = call.Method+" "+call.Backend, labels.attributes[:1]
	}
	if path, _, _ := strings.Cut(call.Path.String(), "?"); path != "" {
		labels.name += " " + domain.MakeStorable(path)
		labels.attributes = append(labels.attributes, text(semconv.URLTemplateKey, path))
	}
	return labels
}
