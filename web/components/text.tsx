/** The kinds of text that the pages share. */
import { Anchor, type AnchorProps, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Link, type LinkProps } from "react-router";

export const Heading = Title.withProps({ order: 2, size: "h5" });
export const Strong = Text.withProps({ size: "sm", fw: 600 });
export const Muted = Text.withProps({ size: "sm", c: "dimmed" });
export const Hint = Text.withProps({ size: "xs", c: "dimmed" });
/** Text as a person, a model or a tool wrote it. */
export const Verbatim = Text.withProps({ size: "sm", className: "verbatim" });
/** A link to another page of the console. */
export const PageLink = (props: AnchorProps & LinkProps): ReactNode => <Anchor {...props} component={Link} />;
