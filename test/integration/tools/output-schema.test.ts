import { say } from "../../support/model";
import { useButler } from "../../support/server";

const butler = useButler();

const outputSchema = {
  type: "object",
  properties: { days: { type: "integer", minimum: 1 } },
  required: ["days"],
  additionalProperties: false,
};
const run = (more = {}) => butler.run({ input: "How long?", outputSchema, ...more });

test("the answer comes as validated JSON, mended if it was wrapped and asked for again if it was wrong", async () => {
  butler.model.play({ butler: [say('{"days": 0}'), say('Here you are:\n```json\n{"days": 5,}\n```')] });

  expect(await run()).toMatchObject({ status: "completed", result: { days: 5 }, output: '{"days":5}' });
  expect(butler.model.calls[0]!.request).toContain(JSON.stringify(outputSchema));
  expect(butler.model.calls[1]!.news[0]).toContain("days: must be >= 1");
});

test("an answer that never fits, or is cut off, fails the task and says why", async () => {
  butler.model.play({
    butler: [{ text: '{"days": 1', finish: "length" }, say(""), say("Five."), say('{"nights": 4}')],
  });
  expect(await run()).toMatchObject({
    status: "failed",
    result: null,
    error: { code: "malformed_answer", message: expect.stringContaining("days") },
  });
});

test("a number that would be rounded is refused, in an answer and in metadata", async () => {
  butler.model.play({ butler: [say('{"id": 1234567890123456789}'), say('{"id": "1234567890123456789"}')] });
  expect((await run({ outputSchema: { type: "object" } })).result).toEqual({ id: "1234567890123456789" });
  expect(butler.model.calls[1]!.news[0]).toContain("1234567890123456789 can't be kept exactly");

  const { body } = await butler.request(
    "POST",
    "/tasks",
    '{"input": "Go", "metadata": {"ids": [1234567890123456789]}}',
  );
  expect(body.errors).toEqual([{ field: "metadata", message: expect.stringContaining("as a string") }]);
});

test("a task that a budget stops has no result", async () => {
  expect(await run({ limits: { maxModelCalls: 0 } })).toMatchObject({
    stoppedBy: "model_calls",
    result: null,
  });
});

test("a pattern that would backtrack for ever is checked like any other", async () => {
  butler.model.play({ butler: [say(`"${"a".repeat(60)}!"`), say('"aaa"')] });
  expect((await run({ outputSchema: { type: "string", pattern: "^(a+)+$" } })).result).toBe("aaa");
});

test.each([{ type: "integr" }, { type: "object", requird: ["a"] }, { $ref: "http://127.0.0.1:9/schema" }])(
  "the schema %j is a 400",
  async (schema) => {
    expect(await butler.request("POST", "/tasks", { input: "Go", outputSchema: schema })).toMatchObject({
      status: 400,
      body: { errors: [{ field: "outputSchema" }] },
    });
  },
);

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, i) => make(i));
const submit = (schema: object) => butler.request("POST", "/tasks", { input: "Go", outputSchema: schema });

/** 2^60 steps for any value that reaches it. */
function fanOut(keyword: string, leaf: object) {
  const level = (i: number) => [`d${i}`, { [keyword]: times(2, () => ({ $ref: `#/$defs/d${i + 1}` })) }];
  return { $defs: { ...Object.fromEntries(times(60, level)), d60: leaf }, $ref: "#/$defs/d0" };
}

test("a schema with 1,900 properties works", async () => {
  const properties = Object.fromEntries(times(1900, (i) => [`p${i}`, { type: "string" }]));
  butler.model.play({ butler: [say('{"p1899": 1}'), say('{"p1899": "last"}')] });

  expect((await run({ outputSchema: { type: "object", properties } })).result).toEqual({ p1899: "last" });
  expect(butler.model.calls[1]!.news[0]).toContain("p1899: must be string");
});

test("a tree, a long enum and unique items work", async () => {
  const properties = {
    name: { enum: times(4000, (i) => `n${i}`) },
    parts: { type: "array", items: { $ref: "#" }, uniqueItems: true },
  };
  const tree = (name: string) => ({ name: "n0", parts: [{ name: "n3999" }, { name }] });
  butler.model.play({ butler: [say(JSON.stringify(tree("n3999"))), say(JSON.stringify(tree("n1")))] });

  expect((await run({ outputSchema: { type: "object", properties } })).result).toEqual(tree("n1"));
});

test.each([
  { $ref: "#" },
  { allOf: [{ $ref: "#" }] },
  { properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { not: { $ref: "#/$defs/a" } } } },
])("the circle %j is a 400, also as a response_format", async (schema) => {
  const message = expect.stringContaining("leads back to itself");
  expect((await submit(schema)).body).toMatchObject({
    status: 400,
    errors: [{ field: "outputSchema", message }],
  });

  const chat = await butler.request("POST", "/v1/chat/completions", {
    model: "butler",
    messages: [{ role: "user", content: "Go" }],
    response_format: { type: "json_schema", json_schema: { name: "answer", schema } },
  });
  expect(chat).toMatchObject({ status: 400, body: { error: { param: "response_format", message } } });
});

test("a schema that fans out without end is a 400, and other tasks do not wait for that", async () => {
  butler.model.play({ butler: say("Done") });
  let isRefused = false;
  const refusal = submit(fanOut("allOf", { type: ["null", "string"] })).finally(() => (isRefused = true));

  expect((await butler.run("Go")).output).toBe("Done");
  expect(isRefused).toBe(false);
  expect((await refusal).body).toMatchObject({
    status: 400,
    detail: expect.stringContaining("over 2 seconds"),
  });
});

test("a circle that only the answer reaches fails its task, with no further call", async () => {
  const ifSecret = { if: { not: { const: "secret" } }, else: { $ref: "#" } };
  butler.model.play({ butler: [say('"secret"')] });

  expect((await run({ outputSchema: ifSecret })).error).toEqual({
    code: "malformed_answer",
    message: expect.stringContaining("leads back to itself"),
  });
});
