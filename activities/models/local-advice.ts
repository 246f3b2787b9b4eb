/** The two faults that a local server's user can mend with one command. */
import { type ModelAdapter, ModelError } from "../../domain/models/model";
import { type Preset, PRESETS } from "../../domain/models/presets";
import type { ApiProvider } from "../../domain/models/providers";

/** Nothing listens where a preset that nobody set up looks for its server. */
export class ServerNotStarted extends ModelError {}

/** `variable` moves the server, unless the provider is a stored one. */
export function withLocalAdvice(
  adapter: ModelAdapter,
  { name, baseUrl }: ApiProvider,
  preset: Preset,
  variable?: string,
): ModelAdapter {
  const { local } = PRESETS[preset];
  if (!local || !baseUrl) return adapter;
  const advised: ModelAdapter = (request, options) =>
    adapter(request, options).catch((error: unknown) => {
      if (!(error instanceof ModelError)) throw error;
      const { code, message, details } = error;
      if (code === "unknown_model" && local.getModel) {
        const command = `${local.getModel} ${request.model}`;
        throw new ModelError(code, `${message} To get it, run \`${command}\`.`, details);
      }
      if (code !== "provider_unavailable" || !details.rejected || !message.includes("the connection failed"))
        throw error;
      const move = variable ? `set ${variable} to where it runs` : "correct the provider's base URL";
      throw new (variable ? ServerNotStarted : ModelError)(
        code,
        `${name} is not running at ${new URL(baseUrl).origin} (the connection failed). Start it with \`${local.start}\`, or ${move}.`,
        details,
      );
    });
  return Object.assign(advised, adapter);
}
