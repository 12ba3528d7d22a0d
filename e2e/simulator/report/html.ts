/** Markup that is safe to put in a page. Anything else that goes into `html` is escaped. */
export class Html {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Content = Html | string | number | false | undefined | Content[];

function markup(content: Content): string {
  if (Array.isArray(content)) return content.map(markup).join('');
  if (content instanceof Html) return content.text;
  if (content === false || content === undefined) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(parts.reduce((text, part, index) => text + markup(contents[index - 1]) + part));
}
