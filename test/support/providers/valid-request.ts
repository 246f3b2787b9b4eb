/** The rules by which each provider answers a request with 400, written apart from the adapters. */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** Each API's conversation as a flat list of user, text, thinking, call and result entries. */
const FLATTEN = {
  anthropic: ({ messages }) =>
    messages.flatMap(({ role, content }, at) => {
      expect(content.length).toBeGreaterThan(0);
      const resultIds = (messages[at + 1]?.content ?? []).flatMap((block) => block.tool_use_id ?? []);
      expect(resultIds).toEqual(content.flatMap((block) => (block.type === "tool_use" ? block.id : [])));
      return content.map((block) => {
        if (block.type === "text") return { kind: role === "user" ? "user" : "text", text: block.text };
        if (block.type === "tool_use")
          return { kind: "call", id: block.id, name: block.name, args: block.input };
        if (block.type === "tool_result")
          return { kind: "result", id: block.tool_use_id, text: block.content };
        return { kind: "thinking", text: block.signature ?? block.data };
      });
    }),
  "openai-responses": ({ input }) =>
    input.map((item) => {
      expect(item.status ?? "completed").toBe("completed");
      const { type, call_id: id, name } = item;
      expect(type).toEqual(expect.any(String));
      if (type === "function_call") return { kind: "call", id, name, args: JSON.parse(item.arguments) };
      if (type === "function_call_output") return { kind: "result", id, text: item.output };
      if (type === "reasoning") return { kind: "thinking", text: item.encrypted_content };
      return { kind: item.role === "user" ? "user" : "text", text: item.content[0]?.text ?? item.content };
    }),
  "chat-completions": ({ messages }) =>
    messages.flatMap(({ role, content, tool_calls, tool_call_id }) => {
      if (role === "system") return [];
      if (role === "tool") return { kind: "result", id: tool_call_id, text: content };
      if (!tool_calls) return { kind: role === "user" ? "user" : "text", text: content };
      expect(tool_calls.length).toBeGreaterThan(0);
      return tool_calls.map(({ id, function: { name, arguments: json } }) => ({
        kind: "call",
        id,
        name,
        args: JSON.parse(json),
      }));
    }),
};

export function expectValidRequest(api, body) {
  const entries = FLATTEN[api](body);
  expect(entries[0].kind).toBe("user");
  expect(["user", "result"]).toContain(entries.at(-1).kind);
  expect(JSON.stringify(entries).replaceAll("\\\\", "")).not.toMatch(/\\ud[89a-f]/);

  const roles = (body.messages ?? body.input).map(({ role }) => role);
  expect(roles.join()).not.toContain("user,user");

  const seen = new Set();
  const open = new Set();
  entries.forEach(({ kind, id, name, args, text }, at) => {
    if (kind === "call") {
      expect(id).toMatch(/^[a-zA-Z0-9_-]{1,40}$/);
      expect(name).toMatch(/^[a-zA-Z0-9_-]{1,64}$/);
      expect([isObject(args), seen.has(id)]).toEqual([true, false]);
      seen.add(id);
      open.add(id);
      return;
    }
    expect(text.trim()).not.toBe("");
    if (kind === "result") expect(open.delete(id)).toBe(true);
    if (kind === "user") expect(open.size).toBe(0);
    if (kind === "thinking") expect(["thinking", "text", "call"]).toContain(entries[at + 1].kind);
  });
  expect(open.size).toBe(0);
}
