import { type Language, pattern } from "./language";

const ADVERBS = pattern`
  (?:(?:also|then|now|just|first|still|soon|go ahead and|go(?! with| over| through)|try to|be sure to|make sure to|(?!reply|\w*pply)\w+ly) ){0,3}`;
/** A clause's start, so that "wait a second" is told from "the clients wait a second". */
const START = /(?:^\W{0,4}|[,;:—–(] ?|- |\b(?:so|but|please|just|ok|okay|sure|kindly) |[\u4e00-\u9fff])/;
const END = /(?= ?(?:$|[^\w ]|(?:please|while|as|and|for me|i|to go)\b))/;
const I_AM = /\b(?:i|we)(?:'m| am|'re| are)/;
const I_WILL = pattern`
  (?:\b(?:i|we)(?:'ll| will| shall|'d better| (?:promise|plan|intend|aim|expect|hope|commit|undertake) to)
  |${I_AM} (?:now |just )?(?:going to|gonna|about to|off to|planning to|aiming to)|\b(?:count on|trust|expect) me to
  |\bmy (?:next step|plan) is to|(?:${START}|\bi(?:'m|'ve| am| have)?\b.{0,100} and )(?:will|gonna|about to|going to|off to)(?= (?!you|it|th|be (?!back|in touch|with|\w+ing)))) ${ADVERBS}`;
const A_WHILE = pattern`
  (?:[\w~.–-]+ ){0,5}~?\d*(?:sec(?:ond)?s?|min(?:ute)?s?|mo(?:ments?)?|hours?|hrs?|days?|weeks?|bit|while|jiffy|ticks?|shakes|flash)\b`;
const SOON =
  /\b(?:shortly|soon|asap|momentarily|presently|in a (?:bit|moment|sec|second|minute|jiffy|few))\b/;
const LATER = pattern`
  (?:${SOON}|\b(?:later|today|tomorrow|tonight|overnight|afterwards?|right after|eo[dw]|in due course|in my next|(?:mon|tues|wednes|thurs|fri|satur|sun)day
  |this (?:morning|afternoon|evening|week)|next (?:week|month)|in the (?:morning|background)|first thing|(?:end|close) of (?:the )?(?:day|week|month|business|play)
  |(?:by|before|after|around) (?:noon|morning|evening|midnight|lunch|dinner|then|you|the (?:time|end|weekend|hour)|\d)|at \d|(?:in|within) ${A_WHILE}
  |once|until|the (?:moment|minute|second)|(?:when|after) (?:it|they|the|i|that|done|ready|finished)))`;
const REPORT_BACK = pattern`
  (?:follow(?:ing)?[ -]up|(?:get|come|circle|report|check|loop|write|swing|pop|head)(?:t?ing)? back|be (?:right )?back|be in touch|let you know|revert to you
  |(?:update|ping|notify|message|email|text|alert|remind|nudge) you|keep you (?:posted|updated|informed|in the loop)|touch base
  |keep (?:an eye|tabs|watch|\w+ing|at it)|check in|return with|be (?:right )?with you)\b`;
/** Futures that describe this very answer, a stance or an offer. Every other verb is work. */
const NOT_WORK = pattern`
  (?!(?:not|never|no longer|need|have to|be (?:here|around|happy|glad|available|honest|unable|able|ready|waiting|standing by|thinking of|cheering)|let you (?!know)\w+
  |leave|remember|(?:keep|bear) .{0,30}in mind|assume|admit|confess|say|bet|guess|miss|see you|stop|skip|wait|explain|cover|use|call (?:it|th\w+)
  |keep (?:this|it|things|my \w+|the \w+) (?:short|brief|simple|light|casual|as)\w*|be (?:brief|blunt|frank|direct|clear|careful|more|rooting|upfront|straight)|go with
  |take (?:that|it|this) as|take your word|pass(?! (?:it|th|your|along))|decline|give you (?:that|credit)|avoid|stick|note|spare|treat|respect|defer|hold off|grant|refrain
  |end|close with|level with|know|clarify|rephrase|put it|(?!reply|\w*pply)\w+ly|also|just|still|now|then|first|go ahead and (?:assume|use))\b)(?=[a-z§])`;
/** "I'll start with the basics" is kept by whatever comes next. */
const NARRATE = pattern`
  (?:(?:start|begin) (?:with|by)|walk|break|go (?:over|through)|summari[sz]e|outline|list|show|describe|answer|focus|illustrate|give you|lay|put|keep|check|see)\b`;
const DOING = pattern`
  (?!(?:\w*thing|during|morning|evening|amazing|interesting|missing|pending|warning|meaning|using|going(?! through| over)|hoping|assuming|guessing|seeing|feeling|leaning
  |wondering|learning|referring|saying|speaking|talking|having|being|according|depending|regarding|including|following|suggesting|recommending|rooting|kidding|asking (?:you|because)
  |doing (?:well|great|fine|good)|getting (?:an?|the same) |looking forward|waiting (?:for|on) your?|leaving|sorry|not)\b)[a-z-]{2,}ing\b`;
const NOW = /\b(?:now|right away|as we speak|in the background|behind the scenes|at the moment)\b/;
const UNDER_WAY = pattern`
  (?:under ?way|in progress|in the works|in flight|ongoing|(?:still|now|currently) (?:running|processing|going|\w+loading|building|rendering|compiling|generating|syncing))\b`;
const RESULT = pattern`
  \b(?:results?|updates?|answers?|details|drafts?|reports?|summary|more|rest|remainder|link|findings|numbers|figures|version|reply|response|news|revision|fix|quote|estimate|analysis|breakdown|translation|proposal|outline|notes|charts?|slides|write-?up|part \w+)\b`;
const SOMEONE_ELSE = /(?!.{0,80}\bfrom (?!me\b|us\b|my ))/;

export const english: Language = {
  promises: {
    later: [
      // The agent names a later time or a later message.
      pattern`${I_WILL}${REPORT_BACK}`,
      pattern`${I_WILL}${NOT_WORK}.{0,160}(?:${LATER}|\b(?:and|then) ${REPORT_BACK})`,
      pattern`${LATER}.{0,80}${I_WILL}${NOT_WORK}`,
      pattern`\b(?:let|allow) me (?:to |.{0,100} (?:and|then) )?${REPORT_BACK}`,
      pattern`(?:\bi (?:should|ought to) (?:have|be|know|finish|get)|${I_AM} (?:(?!not)\w+ )?${DOING}).{0,80}${LATER}`,
      pattern`${START}(?:${REPORT_BACK}(?<=ing.{0,5})|sending|posting|sharing|returning|back (?:to you|with|by|at))[^,]{0,50}${LATER}`,
      // The user is told what to expect.
      /\b(?:hear (?:back )?from me|(?:more|again|word) from me|in my next (?:message|reply|update))\b/,
      pattern`\byou(?:'ll| will| should) (?:have|get|receive|see|find|hear|know)\b(?! to\b)${SOMEONE_ELSE}
        (?:.{0,70}(?:\bfrom me\b|\b(?:once|when|as soon as|the moment) i\b)|(?: back| it| them| my| .{0,25}${RESULT}).{0,50}${LATER})`,
      pattern`\byou(?:'ll| will) (?:have (?:it|them|the|an?|your|all|everything|something)\b.{0,60}${LATER}|be the first to know)`,
      pattern`(?:${START}|\byou (?:can|should|may) )(?:expect|count on|(?:look|watch)(?: out)? for|keep an eye out for)${SOMEONE_ELSE}
        (?: (?:my|me)\b|.{0,60}\bfrom me\b| (?:it|them|the|an?|your)\b.{0,50}(?:${SOON}|\b(?:by|within|before|later|tomorrow|tonight)\b)|.{0,25}${RESULT}(?:.{0,30}${LATER}|\W{0,3}$))`,
      // No subject: a thing is said to be coming.
      pattern`${START}(?:stay tuned|watch this space|to be continued)|(?<!(?:no|nothing) )${RESULT}(?: [^,]{0,20})? (?:${SOON}|to come)\W{0,4}$`,
      pattern`${START}(?:\w+ ){0,2}${RESULT}(?: for you)? (?:later|tomorrow|tonight|by \w+|(?:in|within) ${A_WHILE}|(?:once|when|as soon as) (?:i|it)\b.{0,40})\W{0,4}$(?<!(?:check|read|see|review) .{0,60})`,
      pattern`(?:${RESULT}|\b(?:final|revised|corrected|updated|finished|full|new) \w+)[^,]{0,30}(?:'ll| will| should) be (?:ready|done|finished|up|sent|posted|shared|delivered)\b.{0,30}${LATER}`,
      pattern`\b(?:consider it (?:done|handled)|you have my word).{0,40}${LATER}`,
      pattern`\b(?:to follow(?<!(?:easy|easier|hard|harder|simple|steps?|rules?|\w+s you need|how|plan|path|example|order|pattern) to follow)
        |will follow|incoming|forthcoming|coming (?:right up|your way)|coming(?= ${SOON}))(?:\W{0,4}$| ${LATER})`,
      pattern`${RESULT}.{0,30} (?:coming|on (?:its|their|the) way)(?: up| next)?(?:\W{0,4}$| ${LATER})`,
      pattern`(?:\b(?:it|they|that|this|everything)|${RESULT}[^,]{0,30}|\b(?:the|your|my) [\w -]{1,30}?)(?:'ll| will| should)
        (?: be (?:with you|yours|in your (?:inbox|hands)|(?:sent|posted|shared) (?:here|to you|over))| land in your| reach you)${SOMEONE_ELSE}.{0,40}${LATER}`,
      pattern`(?:${START}|\bi )(?:should|will) (?:have|be done|be ready|know)\b.{0,60}${LATER}`,
      /\bleave (?:it|that|this|the \w+) (?:with|to) me\b|\bi (?:won't|will not) (?:rest|stop|give up|forget to)\b|\bi owe you (?:an?|the) (?!apolog)|\bon my (?:to-do )?list for\b/,
    ],
    wait: [
      // The agent asks for time.
      pattern`\b(?:(?:give|allow|grant|spare) (?:me|us)|gimme|bear with me|wait for me) (?:${A_WHILE}|.{0,15}\btime\b|until|till|a few\W|(?:five|ten|\d+)${END})`,
      pattern`(?:\bi(?:'ll| will|'m going to|'d)?|${START})(?: ?(?:just|still|only|may|might))? ?(?:need|(?<='d )like) (?:${A_WHILE}|(?:some|a little|(?:a (?:bit|little) )?more|extra) time|a (?:bit|little) longer|until)`,
      pattern`${START}(?:brb|bbl|(?:be )?right back|(?:be )?back (?:${SOON}|later|in ${A_WHILE}|in (?:five|ten|\d\d?\b))|(?:be )?with you (?:${SOON}|in ${A_WHILE}))(?:${END}| with)`,
      pattern`(?:^\W{0,4}|\b(?:ok|okay|sure|sorry|hmm|yes|yep|course|it), |— ?|please )(?:just |wait )?(?:one|two|a|a few|a couple(?: of)?) (?:more |quick )?(?:moments?|mo|secs?|seconds?|minutes?|mins?|ticks?)${END}`,
      pattern`${START}(?:one|just a|just one) (?:moment|sec)${END}|${START}(?:just )?(?:(?:a few|a couple(?: of)?|\w+) more (?:seconds|minutes|mins|moments)|a (?:little|bit)(?: bit| while)? longer)${END}`,
      pattern`\btake me ${A_WHILE}|${START}(?:i |this |it )?(?:won't|shan't|shouldn't) be (?:long|a (?:minute|moment|sec))|${START}eta\b`,
      pattern`${START}(?:this|it)(?:'ll| will| is going to| may| might| should) (?:only |just )?(?:take|be) (?:just )?a (?:moment|sec|second|minute|(?:few|couple(?: of)?) \w+)${END}`,
      // It asks for patience.
      pattern`${START}(?:hold on|hang on|(?:hang|sit|hold) tight|stand ?by|please (?:wait|hold|be patient(?= (?:while|with me|a )))|hold,? please|hold that thought|hold your horses|stay put|hang in there(?=, i| while)|hold the line)
        (?: (?:for )?(?:just )?(?:a|one) (?:sec|second|min|minute|moment|bit|tick))?${END}`,
      pattern`\bbear with (?:me|us)\b|\b(?:wait|hold|patience|patient|stay|remain|hang|stick around)\b.{0,40}\b(?:while|as|until) i\b(?! (?:\w+[^e]ed|was|ran|dug|went|took|found)\b)
        |${START}(?:stand by for|don't go (?:anywhere|away)|(?:stay|remain) on the line)`,
      // Work is under way.
      pattern`^(?:\w+[,—] ?)?${DOING} (?:the|your|a|an|it|them|those|these|through|up|into|on|out|all|both|each)\b
        (?:(?! (?:is|are|was|were|will|would|can|could|may|should|took|\w+ed|\w+s (?:you|the|a|an|it|about|\d+))\b)[^,]){0,50}(?:[,;—] ?(?:more|back|one|won't|it'll|should|this|please|just)\b|\.\.\.$)`,
      pattern`${I_AM} (?:(?:still|now|currently|already|just|actively|busy|also) )?(?:${DOING}|on (?:it|the (?:case|hunt|job))\b|in the (?:middle|process|midst) of|(?:half|part|mid)way|(?:almost|nearly) (?:done|finished|there|through))`,
      pattern`${START}(?:on it|(?:almost|nearly) (?:done|there|finished|ready|got it)|(?:working on|looking into|getting (?:right )?on) (?:it|that|this))${END}|${START}still ${DOING}`,
      pattern`${START}(?:(?:now|currently) ${DOING}|(?<=^just )${DOING}|${DOING}(?:(?! (?:is|are|was|will|would|can|could|means|\w+s (?:you|the|a))\b)[^,]){0,70}(?:${NOW}(?: for you)?(?:${END}|$)|\.\.\.$))`,
      pattern`\b(?:is|are|'s) ${UNDER_WAY}(?: now| on my (?:end|side))?(?:\W{0,4}$|[,;] ?(?:about|roughly|\d|so|and|it))|^\W{0,4}(?:work )?in progress\b|\b(?:is|are) (?:being \w+|${DOING}) (?:right now|as we speak|in the background now)`,
      pattern`\bi(?:'ve| have)?(?: just)? (?:(?:started|begun) (?:${DOING}|work|on\b)|kicked off)(?!.{0,80}\b(?:finished|passed|completed|done|found))`,
      // Any other first-person future.
      pattern`${I_WILL}(?!${NARRATE})${NOT_WORK}`,
    ],
    now: [
      pattern`(?:${I_WILL}|\b(?:let me|lemme|allow me to) ${ADVERBS})${NOT_WORK}`,
      pattern`^(?:\w+[,—] ?)?(?:checking|taking a look|having a look|looking (?:into|up)|searching|fetching|investigating|pulling up|digging|working on)\b(?:(?! (?:is|are|was|takes|took|can|will)\b)[^,]){0,50}$`,
    ],
  },
  unless: {
    sentence: [
      // It waits for the user.
      /\b(?:if|once|when|whenever|after|as soon as|should|unless|until|provided|the moment) you\b(?!(?:'re| are)? (?:wake|get back|return|back|asleep|land|don't mind|can (?:wait|hold|bear)))/,
      /\bif (?:needed|necessary|so|not|helpful|asked|that(?:'s| is)? (?:helps|works|sounds|ok|useful|would)|it(?:'d| would)? help)/,
      /\b(?:once|when|after|with|as soon as|pending|for|on) (?:i (?:have|get|receive) )?your (?:go|ok|approval|confirmation|reply|answer|permission|sign|say|word|decision)/,
      /\b(?:once|when|after|as soon as) i (?:have|get|receive) your\b|\bonce (?:approved|confirmed)/,
      // A habit, not a piece of work.
      /\b(?:from now on|from here on|going forward|in (?:the )?future|next time|whenever|every time|each time|always|usually|typically|generally)\b/,
      // Someone else's word.
      /, (?:the \w+|they|he|she) (?:says?|said)\W{0,3}$|\baccording to\b/,
      // A tutorial's "we" is the reader.
      /\b(?:in this (?:guide|tutorial|example|section|lesson)|first,? we'll|we'll (?:define|learn|see|assume))\b/,
      // The answer is in this message.
      /\b(?:below|as follows)\W{0,3}$/,
    ],
    before: [
      /\b(?:let me know|tell me|say the word|just (?:say|ask)|feel free)\b/,
      /(?:^\W{0,4}|[,;—] ?|please |just )(?:send|share|paste|upload|reply|give me (?:the|your|an? (?!sec|min|mom|bit))|confirm|pick|choose|drop|ping|provide|forward|attach|approve|say|point|name|show)\b.{0,150}(?:\band|\bthen|[;—]) ?$/,
      // Someone else's words, or words about words.
      /\b(?:said|says|saying|wrote|writes|replied|told \w+|(?<!as )promised|reads|tell (?:him|her|them)|say|means?|phrases?|example|such as)\b(?!.*(?:[;—]|\b(?:so|but) ))/,
      /\b(?:can't|cannot|won't|unable to|not able to|don't|do not|no need to|no way to)\b(?! worry)(?:(?!\b(?:but|so)\b)[^,;—]){0,40}$/,
    ],
    previous: [
      /\b(?:want me to|would you like|shall i|should i|(?:can|could) you (?:please )?(?:send|share|tell|confirm|paste|provide)|which).{0,150}\?$/,
      /^(?:just |please )?(?:let me know (?:which|what|when)|send me|tell me|say the word|paste|upload)/,
    ],
  },
  politeQuestion:
    /\b(?:give me|bear with|hold on|hang on|while i)\b|, (?:ok|okay|alright|sound good|deal)\?$/,
  padding: pattern`
    ^\W{0,4}(?:thanks|thank you|sorry|apolog|i appreciate|almost|nearly|no need|talk soon|hmm|don't worry|no worries|feel free|meanwhile|in the meantime|nothing (?:is )?needed)
    |\b(?:(?:may|might|could|should|shouldn't|will|won't|'ll|can) (?:only |probably )?(?:take|be long)|eta|your patience|so far|to go)\b`,
  deliveryInSentence:
    /: ?[^\d ]|: \d|[,;—–-] ?(?:yes|yep|ok|okay|done|found|here|it's|it is|the answer|that's|actually)\b(?! (?:\w+ing|a (?:big|large|long)))/,
  result: pattern`
    \b(?:done|here(?:'s| is| are| it is| you go)|found|got it|the (?:answer|result|total)|turns out|i'm back|all set|finished|fixed|confirmed)\b
    |\bthat(?:'s| covers) (?:all|everything)\b|^(?:ok|okay|alright|right|yes|yep|no|so|actually|it's|it is)\b|^§|\b(?:is|are|at) \W?\d`,
  doneAfterAll:
    /^\W{0,4}(?:actually|update|edit|never mind|ok|okay)\b.{0,40}\b(?:done|here(?:'s| is| it is)|found|finished)\b/,
};
