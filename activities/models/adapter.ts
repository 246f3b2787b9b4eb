/** What the three provider adapters share: one attempt, from a neutral request to a neutral reply. */
import {
  type CallOptions,
  type ModelAdapter,
  type ModelError,
  type ModelReply,
  type ModelRequest,
  type ProviderEndpoint,
  type ToolSpec,
} from "../../domain/model";
import { toPortableSchema } from "../../domain/portable-schema";
import { type Fault, ProviderFailure, parseFault } from "./provider-faults";
import { toModelError } from "./provider-errors";
import { createDraft, type Draft, type StreamReader, toReply } from "./reply-draft";
import { checkEndpoint } from "./sdk-clients";
import { type Connection, readEvents } from "./event-stream";
import { wellFormed } from "./well-formed";

/** A part of the request that some servers need and others refuse. */
export interface Switch {
  isOn: (model: string) => boolean;
  /** Matches the words of a refusal that the other position may cure. */
  flipOn: RegExp;
  /** Its refusal may come as a 403, like that of a key. */
  isPermission?: boolean;
}

export interface Call<Name extends string> {
  request: ModelRequest;
  /** `provider/model` */
  modelId: string;
  switches: Record<Name, boolean>;
}

export interface Protocol<Name extends string, Event> {
  switches: Record<Name, Switch>;
  send: (call: Call<Name>, connection: Connection) => Promise<Response>;
  createReader: (draft: Draft) => StreamReader<Event>;
}

export function createAdapter<Name extends string, Event>(
  endpoint: ProviderEndpoint,
  protocol: Protocol<Name, Event>,
): ModelAdapter {
  const names = Object.keys(protocol.switches) as Name[];
  const provenSwitches = new Map<string, Record<Name, boolean>>();

  function firstSwitches(model: string): Record<Name, boolean> {
    const guesses = names.map((name) => [name, protocol.switches[name].isOn(model)]);
    return provenSwitches.get(model) ?? (Object.fromEntries(guesses) as Record<Name, boolean>);
  }

  const canSearch = (model: string): boolean =>
    (firstSwitches(model) as Record<string, boolean>).webSearch === true;

  const adapter: ModelAdapter = async (rawRequest, options) => {
    const request = wellFormed({ ...rawRequest, tools: rawRequest.tools.map(toPortableTool) });
    const modelId = `${endpoint.name}/${rawRequest.model}`;
    let switches = firstSwitches(request.model);
    let untried = names;

    for (;;) {
      const draft = createDraft(options.onText);
      try {
        checkEndpoint(endpoint);
        const reply = await streamReply(protocol, { request, modelId, switches }, draft, options);
        // A call that began before another one learned something must not undo that.
        if (untried !== names) provenSwitches.set(request.model, switches);
        return reply;
      } catch (thrown) {
        const fault = faultOf(thrown);
        const error = toModelError(fault, { endpoint, model: request.model, draft });
        const name = untried.find((each) => protocol.switches[each].flipOn.test(fault.words));
        if (!name || !isFreeRefusal(error, protocol.switches[name])) throw error;
        untried = untried.filter((each) => each !== name);
        switches = { ...switches, [name]: !switches[name] };
      }
    }
  };
  return Object.assign(adapter, { canSearch });
}

/** A tool whose schema can't be sent is still offered: its arguments are checked when it is called. */
function toPortableTool(tool: ToolSpec): ToolSpec {
  const portable = toPortableSchema(tool.parameters);
  const anyArguments = { type: "object", properties: {}, additionalProperties: true };
  return { ...tool, parameters: portable.problem === undefined ? portable.schema : anyArguments };
}

async function streamReply<Name extends string, Event>(
  protocol: Protocol<Name, Event>,
  call: Call<Name>,
  draft: Draft,
  options: CallOptions,
): Promise<ModelReply> {
  const reader = protocol.createReader(draft);
  try {
    for await (const data of readEvents((connection) => protocol.send(call, connection), options)) {
      if (data === "[DONE]") {
        draft.isComplete ||= reader.endsWithDone === true;
        break;
      }
      const event = JSON.parse(data) as (Event & { type?: unknown; error?: unknown }) | null;
      if (!event) continue;
      // An error event may carry the usage, so the reader sees it first.
      const isLast = reader.read(event);
      if (event.error || event.type === "error") throw new ProviderFailure(parseFault(event));
      if (isLast) break;
    }
  } catch (thrown) {
    // Losing the connection after a whole answer costs only the usage: a retry would pay twice.
    const lostOnlyTheTail = draft.isComplete && faultOf(thrown).isBroken && !options.signal.aborted;
    if (!lostOnlyTheTail) throw thrown;
  }
  if (!draft.isComplete) throw new ProviderFailure({ words: "the stream ended before the answer did" });
  return toReply(draft, reader.finish(), call.modelId);
}

function faultOf(thrown: unknown): Fault {
  if (thrown instanceof ProviderFailure) return thrown.fault;
  // A parser's own message quotes a piece of the event, which may be a piece of the key.
  return { words: thrown instanceof SyntaxError ? "an event was not JSON" : String(thrown) };
}

function isFreeRefusal({ code, details }: ModelError, { isPermission = false }: Switch): boolean {
  return details.rejected && (code === "invalid_request" || (code === "bad_key" && isPermission));
}
