import { Typography } from "@mantine/core";
import { memo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

function Outside({ href, children }: { href?: string; children: ReactNode }): ReactNode {
  if (!href || !/^(https?:\/\/|mailto:)/i.test(href)) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const components: Components = {
  a: ({ href, children }) => <Outside href={href}>{children}</Outside>,
  // Loading an image would send its address, and whatever a model put in it, to another host.
  img: ({ src, alt }) => <Outside href={src}>[image{alt ? `: ${alt}` : ""}]</Outside>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  // Both scroll sideways, which a keyboard must be able to do.
  pre: ({ children }) => <pre tabIndex={0}>{children}</pre>,
  table: ({ children }) => <table tabIndex={0}>{children}</table>,
};

/** What a model or a tool wrote. HTML in it is shown as text. */
export const Markdown = memo(function Markdown({ children }: { children: string }): ReactNode {
  return (
    <Typography className="markdown">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={components}>
        {children}
      </ReactMarkdown>
    </Typography>
  );
});
