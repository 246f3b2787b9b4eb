/** Hand-written streams in each provider's format. */
export const sse = (events) =>
  events
    .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`)
    .join("");

export const DONE = "data: [DONE]\n\n";

const DELTAS = {
  text: ({ text }) => [{ text: "" }, [text].flat().map((piece) => ({ type: "text_delta", text: piece }))],
  thinking: ({ thinking, signature }) => [
    { thinking: "", signature: "" },
    [{ type: "thinking_delta", thinking }, ...(signature ? [{ type: "signature_delta", signature }] : [])],
  ],
  tool_use: ({ input }) => [
    { input: {} },
    [{ type: "input_json_delta", partial_json: typeof input === "string" ? input : JSON.stringify(input) }],
  ],
};

export function anthropicEvents({
  content,
  stop_reason = "end_turn",
  usage = { input_tokens: 7, output_tokens: 3 },
}) {
  const blocks = content.flatMap((block, index) => {
    const [blank, deltas] = DELTAS[block.type]?.(block) ?? [{}, []];
    return [
      { type: "content_block_start", index, content_block: { ...block, ...blank } },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  });
  return [
    { type: "message_start", message: { usage: { ...usage, output_tokens: 1 } } },
    ...blocks,
    {
      type: "message_delta",
      delta: { stop_reason },
      usage: { input_tokens: null, output_tokens: usage.output_tokens },
    },
    { type: "message_stop" },
  ];
}

export const messageItem = (text) => ({
  type: "message",
  id: "msg_1",
  role: "assistant",
  status: "completed",
  content: [{ type: "output_text", text, annotations: [] }],
});

export function responsesEvents(output, { status = "completed", pieces = [], ...rest } = {}) {
  return [
    ...pieces.map((delta) => ({ type: "response.output_text.delta", delta })),
    ...output.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
    {
      type: `response.${status}`,
      response: { status, output, usage: { input_tokens: 7, output_tokens: 3 }, ...rest },
    },
  ];
}

export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

/** A plain answer, whose last event is the one that ends it. */
export function textEvents(api, pieces = ["Hello"]) {
  if (api === "anthropic") return anthropicEvents({ content: [{ type: "text", text: pieces }] });
  if (api === "openai-responses") return responsesEvents([messageItem(pieces.join(""))], { pieces });
  return [...pieces.map((content) => chunk({ content })), chunk({}, "stop")];
}

/** One reply that makes these calls, each `{ id, name, json }`. */
export function callEvents(api, calls, { isCut = false } = {}) {
  if (api === "anthropic") {
    const content = calls.map(({ id, name, json }) => ({ type: "tool_use", id, name, input: json }));
    const thinking = { type: "thinking", thinking: "Hm.", signature: "sig" };
    return anthropicEvents({
      content: [thinking, ...content],
      stop_reason: isCut ? "max_tokens" : "tool_use",
    });
  }
  if (api === "openai-responses") {
    const items = calls.map(({ id, name, json }) => ({
      type: "function_call",
      call_id: id,
      name,
      arguments: json,
    }));
    const reasoning = { type: "reasoning", id: "rs_1", summary: [], encrypted_content: "enc" };
    return responsesEvents([reasoning, ...items], { status: isCut ? "incomplete" : "completed" });
  }
  const tool_calls = calls.map(({ id, name, json }, index) => ({
    index,
    id,
    function: { name, arguments: json },
  }));
  return [chunk({ reasoning_content: "Hm.", tool_calls }), chunk({}, isCut ? "length" : "tool_calls")];
}
