/** The entry of a thread that loads one of the user's files, for one job. */
import { inspect, isDeepStrictEqual } from "node:util";
import { parentPort, workerData } from "node:worker_threads";
import { createJiti } from "jiti";
import { z } from "zod";
import { toParameters } from "../../../domain/agent/control-tools";
import { interval } from "../../../domain/duration";
import type { JsonObject, ToolSpec } from "../../../domain/models/model";
import { approval } from "../../../domain/settings/tools";
import { describeFields, fieldErrors, words } from "../../../domain/validation";

type Run = (input: unknown, context: { idempotencyKey: string; signal: AbortSignal }) => unknown;

const definition = z.strictObject({
  name: z.string().regex(/^[\w-]{1,64}$/, "must be 1 to 64 letters, digits, _ or -"),
  description: words,
  input: z.custom<z.ZodType>(
    (value) => value instanceof z.ZodType && toParameters(value).type === "object",
    "must be a z.object({...}) of zod 4",
  ),
  run: z.custom<Run>((value) => typeof value === "function", "must be a function"),
  readOnly: z.boolean().optional(),
  idempotent: z.boolean().optional(),
  approval: approval.optional(),
  assistants: z.array(z.string()).optional(),
  timeout: interval.optional(),
});
type Definition = z.infer<typeof definition>;

export type Description = Omit<Definition, "name" | "description" | "input" | "run"> & { spec: ToolSpec };

export interface Job {
  file: string;
  /** What `durable-butler` resolves to. */
  packageEntry: string;
  cacheFolder: string;
  /** Without it, the thread describes the file's tools. */
  call?: { tool: Description; args: JsonObject; idempotencyKey: string };
}

export type Outcome<Value> = { value: Value } | { error: string };

async function load({ file, packageEntry, cacheFolder }: Job): Promise<Definition[]> {
  const jiti = createJiti(file, { alias: { "durable-butler": packageEntry }, fsCache: cacheFolder });
  const exported = await jiti.import<Record<string, unknown>>(file);
  const marked = [...new Set([exported.default, ...Object.values(exported)].flat())].filter((value) =>
    Object.hasOwn(Object(value) as object, Symbol.for("durable-butler.tool")),
  );
  if (marked.length === 0) throw new Error("It exports no tool. Write `export default defineTool({...})`.");
  return marked.map((value) => {
    const parsed = definition.safeParse(value);
    if (!parsed.success) throw new Error(describeFields(fieldErrors(parsed.error, value)));
    return parsed.data;
  });
}

function describe({ name, description, input, ...options }: Definition): Description {
  const spec = { name, description, parameters: toParameters(input) };
  // JSON leaves out `run`, which can't pass to another thread.
  return JSON.parse(JSON.stringify({ spec, ...options })) as Description;
}

/** What decides whether a call needs approval and may repeat. */
function rulesOf({ readOnly, idempotent, approval }: Description | Definition): unknown[] {
  return [readOnly, idempotent, approval];
}

async function work(job: Job, signal: AbortSignal): Promise<Description[] | string> {
  const definitions = await load(job);
  if (!job.call) return definitions.map(describe);
  const { tool, args, idempotencyKey } = job.call;
  const found = definitions.find(({ name }) => name === tool.spec.name);
  if (!found || !isDeepStrictEqual(rulesOf(found), rulesOf(tool)))
    throw new Error("The call did not run: the tool's file has changed, and Butler needs a restart.");
  const parsed = await found.input.safeParseAsync(args);
  if (!parsed.success)
    throw new Error(`The call did not run. ${describeFields(fieldErrors(parsed.error, args))}`);
  signal.throwIfAborted();
  const result = await found.run(parsed.data, { idempotencyKey, signal });
  return toText(result) || "(no output)";
}

function toText(result: unknown): string | undefined {
  if (typeof result === "string") return result;
  let inexact: number | undefined;
  try {
    const json = JSON.stringify(result, (_, value: unknown) => {
      if (typeof value === "number" && Number.isInteger(value) && !Number.isSafeInteger(value))
        inexact ??= value;
      return typeof value === "bigint" ? String(value) : value;
    });
    if (inexact === undefined) return json;
    // First, as the end of a long result may never be read.
    return `[Numbers as large as ${inexact} may have been rounded inside the tool. Do not use them as ids.]\n${json}`;
  } catch {
    // The tool has done its work, so a cycle must not read as a failure.
    return inspect(result);
  }
}

const answer = (outcome: Outcome<unknown>): void => parentPort?.postMessage(outcome);
const fail = (error: unknown): void =>
  answer({ error: error instanceof Error ? error.message || error.name : String(toText(error)) });

const stop = new AbortController();
parentPort?.on("message", () => stop.abort());
process.on("uncaughtException", fail);
work(workerData as Job, stop.signal).then((value) => answer({ value }), fail);
