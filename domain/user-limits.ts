import { someLimits } from "./limits";
import type { Settings } from "./settings";
import type { User } from "./users";

/** `base`, then what an admin set for the user. */
export function allowedLimits(base: Settings["limits"], user: Pick<User, "limits">): Settings["limits"] {
  return { ...base, ...someLimits.parse(user.limits) };
}
