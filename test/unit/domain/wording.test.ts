/** Every schema that the source builds is given wrong values, and what it says of them is read. */
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { describeFields, fieldErrors, httpUrl, words } from "../../../domain/validation";

const ROOT = path.join(__dirname, "../../..");
const RAW = /Invalid |Too (big|small)|Unrecognized|expected \w+, received|is not valid$|undefined|\[object/;
const WRONG = [undefined, null, true, -1, 0.5, 1e20, "", " ", "?", [], [null], {}, { "?": null }];
/** These run as programs when they are loaded. */
const PROGRAMS = /thread\.ts$|^cli.main|worker-health|bundle-workflows/;

function collectSchemas() {
  const files = ["domain", "api", "activities", "workers", "server", "cli"]
    .flatMap((folder) =>
      readdirSync(path.join(ROOT, folder), { recursive: true }).map((file) =>
        path.join(folder, String(file)),
      ),
    )
    .filter((file) => file.endsWith(".ts") && !PROGRAMS.test(file))
    .filter((file) => /from "zod"|\/validation"/.test(readFileSync(path.join(ROOT, file), "utf8")));
  const schemas = new Map<any, string>();
  // Zod calls this hook for each schema that is made, so also for those that no module exports.
  const postProcessor = (schema: unknown) => {
    const frames = new Error().stack!.split("\n").slice(2);
    const maker = frames.find((frame) => frame.includes(ROOT) && !frame.includes("node_modules/zod"));
    if (schema instanceof z.ZodType && maker && !maker.includes("node_modules"))
      schemas.set(schema, maker.trim());
  };
  z.config({ postProcessor } as object);
  const anything: any = new Proxy(() => {}, { get: () => anything });
  for (const file of files) {
    for (const [name, exported] of Object.entries<any>(require(path.join(ROOT, file))))
      if (file.startsWith("api") && name.endsWith("Routes") && name !== "metricsRoutes") exported(anything);
  }
  z.config({ postProcessor: undefined } as object);
  // A transform or a refinement by itself is part of another schema, which keeps wrong types from it.
  return [...schemas].filter(([schema]) => !["transform", "custom"].includes(schema.def.type));
}

const say = (schema: z.ZodType, value: unknown) => {
  const { error } = schema.safeParse(value);
  return error ? describeFields(fieldErrors(error, value)) : "";
};

/** For each of a schema's limits that has no message of its own: the limit, and a value just past it. */
function pastLimits({ def }: any): [number, unknown][] {
  const sized = (length: number) => (def.type === "string" ? "a".repeat(length) : Array(length).fill("a"));
  return (def.checks ?? []).flatMap(({ _zod: { def: check } }) => {
    if (check.error) return [];
    if (check.check === "max_length") return [[check.maximum, sized(check.maximum + 1)]];
    if (check.check === "min_length" && check.minimum > 1) return [[check.minimum, sized(check.minimum - 1)]];
    if (check.check === "less_than") return [[check.value, check.value + 1]];
    return check.check === "greater_than" ? [[check.value, check.value - 1]] : [];
  });
}

const schemas = collectSchemas();

test("the walk reaches the routes, the settings, the assistant files and the tools", () => {
  const makers = schemas.map(([, maker]) => maker).join("\n");
  for (const file of ["routes/memories", "settings/index", "assistant-files", "tools/web", "control-tools"])
    expect(makers).toContain(file);
});

test("no schema answers in zod's own words", () => {
  const said = schemas.flatMap(([schema, maker]) =>
    [...WRONG, ...pastLimits(schema).map(([, value]) => value)].map((value) => [say(schema, value), maker]),
  );
  expect([...new Set(said.filter(([message]) => RAW.test(message!)).map(String))]).toEqual([]);
});

test("a value past a limit is told that limit", () => {
  const cases = schemas.flatMap(([schema, maker]) =>
    pastLimits(schema).map(([limit, value]) => ({ limit, maker, said: say(schema, value) })),
  );
  expect(cases.length).toBeGreaterThan(50);
  expect(cases.filter(({ limit, said }) => !said.includes(String(limit)))).toEqual([]);
});

test.each<[z.ZodType, unknown, string]>([
  [words.max(3), "four", "must have at most 3 characters"],
  [words, 4, "must be a string"],
  [httpUrl.max(10), "https://example.com", "must have at most 10 characters"],
  [httpUrl, "ftp://example.com", "must be an http or https URL"],
  [z.object({ tags: z.array(z.string()).max(1) }), { tags: ["a", "b"] }, "tags: must have at most 1 item"],
  [z.object({ mode: z.enum(["a", "b"]) }), { mode: "c" }, 'mode: must be one of "a", "b"'],
  [z.object({ mode: z.enum(["a", "b"]) }), {}, "mode: is required"],
  [z.int(), 0.5, "must be a whole number"],
  [z.number().positive(), 0, "must be more than 0"],
  [z.union([z.string(), z.number()]), true, "must be a string or a number"],
  [z.discriminatedUnion("type", [z.object({ type: z.literal("a") })]), { type: "b" }, 'type: must be "a"'],
  [z.string().startsWith("#"), "a", 'must start with "#"'],
])("case %# reads as a sentence", (schema, value, message) => {
  expect(say(schema, value)).toBe(message);
});
