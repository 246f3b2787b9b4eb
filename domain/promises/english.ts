import { type Language, pattern } from "./language";

const ADVERBS =
  /(?:(?:also|then|now|just|first|still|go|go ahead and|try to|be sure to|make sure to|\w+ly) ){0,3}/;
const I_WILL = pattern`
  (?:\b(?:i|we)(?:'ll| will| shall|(?:'m| am|'re| are) (?:now )?(?:going to|gonna|about to))
  |\bi(?:'m| am|'ve| have)\b.{0,100}(?:and|,|—) ?will|(?:^|[,;—–-] ?)will(?= (?!you|it|th|be\b))) ${ADVERBS}`;
/** A clause's start, so that "wait a second" is told from "the clients wait a second". */
const START = /(?:^\W{0,4}|[,;:—–(-] ?|\b(?:so|please|just|ok|okay|sure|kindly) |[\u4e00-\u9fff])/;
const END = /(?= ?(?:$|[^\w ]|(?:please|while|as|and|for me|i)\b))/;
const A_WHILE = pattern`
  (?:[\w~–-]+ ){0,5}\d*(?:sec(?:ond)?s?|min(?:ute)?s?|moments?|hours?|hrs?|days?|weeks?|bit|while|jiffy|tick)\b`;
const LATER = pattern`
  \b(?:later|shortly|soon|asap|momentarily|tomorrow|tonight|overnight|afterwards?|right after|eod|in due course|in my next
  |this (?:afternoon|evening|week)|next (?:week|month)|in the (?:morning|background)|first thing|end of (?:the )?(?:day|week)
  |(?:by|on|before|next) (?:\w+day|noon|morning|evening|midnight|lunch|\d)|at \d|(?:in|within) ${A_WHILE}|once|when (?:it|they|the|i|that)|after (?:it|the|that))`;
const REPORT_BACK = pattern`
  (?:follow[ -]up|(?:get|come|circle|report|check|loop|write) back|be (?:right )?back|be in touch|let you know|revert to you
  |(?:update|ping|notify|message|email|text|alert|remind) you|keep you (?:posted|updated|informed|in the loop)
  |keep (?:an eye|monitoring|watching|working|digging|trying|looking|checking|at it)|check in|return with|be (?:right )?with you)\b`;
const WORK = pattern`
  (?:(?:double-|re-?)?(?:check|run|try|test|do|write|build|start|read)|look|(?:take|have) a (?:\w+ )?look|dig|investigate|verify|confirm|find
  |search|research|fetch|pull|grab|gather|see (?:if|what|whether)|review|analy[sz]e|work on|get|begin|fix|debug|update|send|share
  |prepare|draft|put together|compile|create|generate|set up|handle|take care|sort|figure|think|ask|reach out|contact|call|book|go through
  |continue|proceed|finish|deploy|monitor|calculate|implement|track|examine|inspect|query|post|upload|push|apply|have (?:it|th\w+))\b`;
const WORKING = pattern`
  (?:working on|looking (?:into|up|at|for)|checking|digging|investigating|(?:re-?)?running|searching|pulling|fetching|gathering
  |preparing|drafting|compiling|generating|processing|analy[sz]ing|reviewing|putting together|starting|researching)\b`;
const NOT_WORK = pattern`
  (?!not\b|never|no longer|need|have to|be (?:here|around|happy|glad|available|honest|unable|able)|leave|let you (?!know)
  |remember|keep (?:that|this|it) in mind|assume|admit|say|bet|miss|see you|stop|skip|wait for you|explain|cover|use|call (?:it|th)
  |keep (?:this|it|things) (?:short|brief|simple)|be (?:brief|blunt|frank|direct|clear|careful|more|rooting)|go with|take (?:that|it|this) as|pass|decline
  |give you (?:that|credit)|wait|avoid|stick|bear|note|spare|treat|respect|defer|hold off|grant|refrain|end|close with|\w+ly\b|also|just|still|now|then|first)`;

export const english: Language = {
  promises: {
    later: [
      pattern`${I_WILL}${REPORT_BACK}`,
      pattern`${I_WILL}${NOT_WORK}.{0,120}(?:${LATER}|\b(?:and|then) ${REPORT_BACK})`,
      pattern`${LATER}.{0,60}${I_WILL}${WORK}`,
      pattern`\blet me (?:.{0,100} and )?${REPORT_BACK}`,
      /\b(?:you'll|you will|you should) hear (?:back )?from me\b/,
      pattern`${START}(?:you can )?expect (?:an update|my \w+|to hear from me)(?! from (?!me))`,
      pattern`\bi (?:should|expect to|plan to|aim to|promise to) (?:have|be done|finish|send|get).{0,60}${LATER}`,
      pattern`\byou'll have (?:it|them|the \w+|an? \w+) (?:from me )?(?:by|within|shortly)\b`,
      pattern`${START}(?:stay tuned|(?:more|updates?|details|results) (?:to (?:come|follow)|soon|shortly))${END}`,
      pattern`\b(?:you'll|you will) (?:have|get|receive|see) .{0,60}\bfrom me\b|\bin my next (?:message|reply|update)`,
      pattern`\b(?:results?|updates?|answer|details|draft|report|summary|more|rest) (?:(?:is|are) )?(?:coming|incoming|to follow|will follow)
        (?: up| ${LATER}|\W{0,4}$)`,
      /\bleave (?:it|that|this) (?:with|to) me\b/,
    ],
    wait: [
      pattern`\b(?:give|gimme|allow)(?: me|(?<=gimme)) (?:${A_WHILE}|(?:some|a little|more) time|until)`,
      pattern`\bi(?:'ll| will)?(?: just)? need (?:${A_WHILE}|(?:some|a little|(?:a bit )?more) time)`,
      pattern`${START}(?:brb|(?:be )?right back|(?:be )?back (?:soon|shortly|in ${A_WHILE}))(?:${END}| with)`,
      pattern`${START}(?:(?:one|just a|just one|wait a) (?:more )?(?:moment|sec|second|minute|min)|a moment)${END}`,
      pattern`${START}(?:hold on|hang on|(?:hang|sit|hold) tight|stand by|please (?:wait|hold))${END}`,
      pattern`${START}(?:stand by for|hold on (?:a|one) (?:sec|min|moment)|(?:almost|nearly) (?:done|there|finished)${END})`,
      pattern`${START}(?:just )?(?:a few|a couple(?: of)?|\w+) more (?:seconds|minutes|mins)${END}|${START}(?:i )?(?:won't|shan't) be long`,
      pattern`\bbear with me\b|\bwait (?:${A_WHILE} )?while i\b|\btake me ${A_WHILE}`,
    ],
    now: [
      pattern`${I_WILL}${NOT_WORK}[a-z]`,
      pattern`\bi(?:'m| am) (?:still|now|currently) (?!waiting (?:for|on) you|learning|missing|getting|seeing|using)\w+ing\b`,
      pattern`\bi(?:'m| am) (?!going|using|\w+thing)\w+ing\b[^,]{0,60}\b(?:now|as we speak)\W{0,4}$`,
      /^still (?!\w+thing)\w+ing\b/,
      pattern`(?:\blet me ${ADVERBS}|${I_WILL})${WORK}`,
      pattern`\bi(?:'m| am) (?:(?:still|now|currently|already|just) )?(?:${WORKING}|on it\b)`,
      pattern`${START}(?:on it${END}|(?:still )?(?:working on|looking into) (?:it|that|this)${END}|still ${WORKING})`,
      pattern`(?:^|[,—–] ?)${WORKING}[^,]{0,50}(?:\bnow\W{0,4}|\.\.\.)$`,
    ],
  },
  unless: {
    sentence: [
      // It waits for the user.
      /\b(?:if|once|when|whenever|after|as soon as|should|unless|until|provided) you\b(?! (?:wake|get back|don't mind))/,
      /\bif (?:needed|necessary|so|not|helpful|that(?:'s| is)? (?:helps|works|sounds|ok|useful|would)|it(?:'d| would)? help)/,
      /\b(?:once|when|after|with|as soon as|pending) (?:i (?:have|get|receive) )?your\b|\bonce (?:approved|confirmed)/,
      /\?$/,
      // A habit, not a piece of work.
      /\b(?:from now on|going forward|in (?:the )?future|next time|whenever|every time|each time|always)\b/,
    ],
    before: [
      /\b(?:let me know|tell me|say the word|just (?:say|ask)|feel free)\b/,
      /(?:^\W{0,4}|[,;—] ?|please |just )(?:send|share|paste|upload|reply|give me (?:the|your)|confirm|pick|choose|drop|ping|provide|forward|attach|approve|say)\b.{0,150}\b(?:and|then) $/,
      // Someone else's words, or words about words.
      /\b(?:said|says|saying|wrote|writes|replied|told \w+|promised|reads|tell (?:him|her|them)|say|means?|phrases?|example|such as)\b/,
      /\b(?:can't|cannot|won't|unable to|not able to|don't|do not|no need to)\b[^,;—]{0,40}$/,
    ],
    previous: [
      /\b(?:want me to|would you like|shall i|should i|(?:can|could) you (?:please )?(?:send|share|tell|confirm|paste|provide)|which).{0,150}\?$/,
      /^(?:just |please )?(?:let me know (?:which|what|when)|send me|tell me|say the word)/,
    ],
  },
  padding: pattern`
    ^\W{0,4}(?:thanks|thank you|sorry|apolog|i appreciate|almost|nearly|no need|talk soon|hmm)
    |\b(?:(?:may|might|could|should|shouldn't|will|won't|'ll) (?:only |probably )?(?:take|be long)|eta|your patience)\b`,
  deliveryInSentence:
    /: ?[^\d ]|: \d|[,;—–-] ?(?:yes|yep|ok|okay|done|found|here|it's|it is|the answer|that's|actually)\b/,
  result: pattern`
    \b(?:done|here(?:'s| is| are| it is| you go)|found|got it|the (?:answer|result|total)|turns out|i'm back|all set|finished|fixed|confirmed)\b
    |^(?:ok|okay|alright|right|yes|yep|no|so|actually|it's|it is)\b|^§|\b(?:is|are|at) \W?\d`,
  doneAfterAll:
    /^\W{0,4}(?:actually|update|edit|never mind|ok|okay)\b.{0,40}\b(?:done|here(?:'s| is| it is)|found|finished)\b/,
};
