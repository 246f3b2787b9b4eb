/** What the suite knows of each wire format. It shares no code with Butler's adapters, which it checks. */

export interface Counts {
  inputTokens: number;
  outputTokens: number;
  cachedTokens: number;
}

export interface Format {
  /** The provider's `kind`, and what its base URL ends with. */
  kind: string;
  suffix: string;
  capField: string;
  /** From the data of a stream's events. Nothing if the stream did not reach its end. */
  countsIn(events: any[]): Counts | undefined;
  /** The request's fields that make a model call this tool. */
  requiring(name: string, parameters: object): object;
  /** The request's fields that put `text` at the start of the reply. */
  beginning(body: any, text: string): object;
}

const withReply = (body: any, text: string) => ({
  messages: [...body.messages, { role: "assistant", content: text }],
});

export const FORMATS = {
  "Chat Completions": {
    kind: "openai-compatible",
    suffix: "/v1",
    capField: "max_tokens",
    countsIn(events) {
      const usage = events.findLast((event) => event.usage)?.usage;
      return (
        usage && {
          inputTokens: usage.prompt_tokens,
          outputTokens: usage.completion_tokens,
          cachedTokens: usage.prompt_tokens_details?.cached_tokens ?? 0,
        }
      );
    },
    requiring: (name, parameters) => ({
      tools: [{ type: "function", function: { name, parameters } }],
      tool_choice: "required",
    }),
    beginning: withReply,
  },
  Responses: {
    kind: "openai",
    suffix: "/v1",
    capField: "max_output_tokens",
    countsIn(events) {
      const usage = events.findLast((event) => event.response?.usage)?.response.usage;
      return (
        usage && {
          inputTokens: usage.input_tokens,
          outputTokens: usage.output_tokens,
          cachedTokens: usage.input_tokens_details?.cached_tokens ?? 0,
        }
      );
    },
    requiring: (name, parameters) => ({
      tools: [{ type: "function", name, parameters }],
      tool_choice: "required",
    }),
    beginning: (body, text) => ({
      input: [
        ...body.input,
        { type: "message", role: "assistant", content: [{ type: "output_text", text }] },
      ],
    }),
  },
  Messages: {
    kind: "anthropic",
    suffix: "",
    capField: "max_tokens",
    countsIn(events) {
      const first = events.find(({ type }) => type === "message_start")?.message.usage;
      const last = events.findLast(({ type }) => type === "message_delta")?.usage;
      const count = (name: string) => last[name] ?? first[name] ?? 0;
      return (
        last && {
          inputTokens:
            count("input_tokens") + count("cache_read_input_tokens") + count("cache_creation_input_tokens"),
          outputTokens: count("output_tokens"),
          cachedTokens: count("cache_read_input_tokens"),
        }
      );
    },
    requiring: (name, parameters) => ({
      tools: [{ name, input_schema: parameters }],
      tool_choice: { type: "any" },
    }),
    beginning: withReply,
  },
} satisfies Record<string, Format>;
