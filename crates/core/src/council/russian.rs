//! The table of messages in Russian.

use super::fresh_eyes::{MOST_BRIEF_WORDS, Speaker};
use super::messages::{Control, INSTALL, Message, WORDS};
use super::plugin::{OLDEST_CLAUDE_CODE, VERSION};
use super::settings::Mode;
use crate::answer::TotalCost;
use crate::review::Outcome;
use crate::review::decide::Cause;

const FILES: [&str; 3] = ["файл", "файла", "файлов"];
const FINDINGS: [&str; 3] = ["замечание", "замечания", "замечаний"];
const CALLS: [&str; 3] = ["вызов", "вызова", "вызовов"];

const HELP: &str = "\
Совет: другие модели проверяют работу агента. Ctrl+X, Tab ведёт в строку совета, Esc останавливает работу.

- приёмка: готовая работа сверяется с вашим заданием
- ревью: в каждом изменении ищут ошибки; ревью всего: и в длинных ответах тоже
- свежий взгляд: следующее сообщение уходит с описанием задачи другой модели
- глубокое ревью: следующее изменение один раз смотрят сильнейшие модели
- весь диалог: последний «свежий взгляд» целиком";

pub(super) fn say(message: Message<'_>) -> String {
    use Message as M;
    match message {
        M::Name => "Совет:".into(),
        M::Mode(Mode::Off) => "Ходы не проверяются.".into(),
        M::Mode(Mode::Accept) => "Готовая работа сверяется с вашим заданием.".into(),
        M::Mode(Mode::Auto) => "Каждый ход, изменивший файлы, проверяется на ошибки.".into(),
        M::Mode(Mode::Always) => "Проверяется каждое изменение и каждый длинный ответ.".into(),
        M::Mode(Mode::Deep) => "Следующий ход, изменивший файлы, один раз пройдёт глубокое ревью.".into(),
        M::ModeHere { mode, project } => format!("Совет: режим {mode} в {project}."),
        M::DefaultMode(mode) => format!("Совет: режим {mode} по умолчанию."),
        M::DeepIsNotADefault => "Глубокое ревью разовое, поэтому не может быть режимом по умолчанию.".into(),
        M::LastCheck(line) => format!("Последняя проверка: {line}"),
        M::Passed { files: 0, reviewers } => format!("принято (ответ; проверка: {reviewers})."),
        M::Passed { files, reviewers } => format!("принято ({}; проверка: {reviewers}).", counted(files, FILES)),
        M::Blocked(count) => format!("не принято: {}.", counted(count, FINDINGS)),
        M::SentBack(count) => format!("не принято, работа возвращена агенту: {}.", counted(count, FINDINGS)),
        M::StillOpen(count) => format!("после последней проверки остаётся {}.", counted(count, FINDINGS)),
        M::AllRejected => "агент отклонил замечания и ничего не изменил.".into(),
        M::NotReviewed(Cause::NothingToReview) => "не проверено: проверять нечего.".into(),
        M::NotReviewed(Cause::NoReply) => "не проверено: ни один рецензент не дал полного ответа.".into(),
        M::NotReviewed(Cause::Budget) => "проверено не всё: достигнут предел расходов.".into(),
        M::NotReviewed(Cause::Incomplete) => "проверено не всё: часть изменённого кода пропущена.".into(),
        M::Broken(why) => format!("не проверено: {why}"),
        M::NoReviewer(why) => format!(
            "Рецензента нет. {} `deliberation doctor` проверяет модели, а `council.reviewers` в настройках задаёт их.",
            why.unwrap_or("Ни одна модель не установлена с выполненным входом и не имеет ключа.")
        ),
        M::StartNotSeen => "не проверено: начало хода не было видно. Его правки проверит `deliberation review`.".into(),
        M::OutOfTime => "не проверено: время проверки истекло.".into(),
        M::Crashed => "проверка аварийно завершилась".into(),
        M::ChecksSpent => "не проверено: проверки этого хода исчерпаны. Новые правки ждут следующего.".into(),
        M::HowToTurnOff => "`deliberation council off` выключает совет.".into(),
        M::Failed { seat, kind, why } => format!("Сбой у {seat} ({kind}): {why}."),
        M::RestsUntil(time) => format!("До {time} к этой модели не обращаемся."),
        M::Open(findings) => format!("Открыто: {findings}."),
        M::Minor(findings) => format!("Мелочи: {findings}."),
        M::Unconfirmed(findings) => format!("Не подтверждено: {findings}."),
        M::Refuted(findings) => format!("Опровергнуто: {findings}."),
        M::Rejected { finding, reason } => format!("Агент отклонил {finding} со словами {reason}."),
        M::NotVerified(requirements) => format!("Не удалось проверить: {requirements}."),
        M::NotMet(requirements) => format!("Не выполнено, но срок ещё не пришёл: {requirements}."),
        M::Skipped(files) => format!("Пропущено: {files}."),
        M::AndMore(count) => format!("и ещё {count}"),
        M::OutsideGit => "Вне git проверяются только видимые файлы в этой папке.".into(),
        M::NotCovered(folder) => format!("Правки в {folder} не проверяются до следующего запроса."),
        M::InWorktree(folder) => format!("Эта проверка относится к рабочему дереву {folder}."),
        M::Waiting(folder) => format!("Правки в {folder} ещё не проверены и ждут следующей проверки."),
        M::NotIndependent(seat) => {
            format!("{seat} не даёт независимой оценки: модель из того же семейства, что агент.")
        }
        M::Masked(count) => format!("Скрыто секретов: {count}."),

        M::Title => "совет".into(),
        M::ModeLabel(Mode::Off) => "выкл.".into(),
        M::ModeLabel(Mode::Accept) => "приёмка".into(),
        M::ModeLabel(Mode::Auto) => "ревью".into(),
        M::ModeLabel(Mode::Always) => "ревью всего".into(),
        M::ModeLabel(Mode::Deep) => "глубокое ревью".into(),
        M::Control(Control::FreshEyes) => "свежий взгляд".into(),
        M::Control(Control::Exchange) => "весь диалог".into(),
        M::Control(Control::Hide) => "скрыть".into(),
        M::Seconds => "с".into(),
        M::CommandSummary => "Проверка ходов другими моделями и свежий взгляд".into(),
        M::Help => format!("{HELP}\n\n`/council {WORDS}`"),
        M::Usage => format!("После `council` укажите одно из: {WORDS}"),
        M::Hidden(true) => "Строка совета скрыта, проверки продолжаются. `/council show` вернёт её.".into(),
        M::Hidden(false) => "Строка совета показана.".into(),
        M::Speaks => "Совет говорит по-русски.".into(),
        M::Reviewing(seats) => format!("проверка: {seats}"),
        M::Outcome(Outcome::Pass) => "принято".into(),
        M::Outcome(Outcome::Block) => "не принято".into(),
        M::Outcome(Outcome::NotReviewed) => "не проверено".into(),
        M::Answered { count, of } => format!("ответили {count} из {of}"),
        M::Agreed(true) => "согласие достигнуто".into(),
        M::Agreed(false) => "согласия нет".into(),
        M::Called => "шаг завершён".into(),
        M::Cost(total) => cost(total),

        M::AwaitsQuestion => "следующее сообщение станет вопросом".into(),
        M::QuestionTaken => "Вопрос ушёл на свежий взгляд.".into(),
        M::NoQuestion => "Вопроса нет. Напишите его после `council ask` или подайте на стандартный ввод.".into(),
        M::AlreadyLooking => "Свежий взгляд уже идёт. Esc остановит его.".into(),
        M::WritingBrief => "агент описывает задачу".into(),
        M::NoBrief(why) => format!("Агент не смог описать задачу ({why}), поэтому ничего не отправлено."),
        M::BriefCut => format!("Описание сокращено до {MOST_BRIEF_WORDS} слов."),
        M::BriefTooLong => format!("В описании больше {MOST_BRIEF_WORDS} слов. Сократите его, а на файлы дайте пути."),
        M::Looking(seat) => format!("смотрит {seat}"),
        M::Sorting => "агент разбирает ответ".into(),
        M::SummingUp => "агент подводит итог".into(),
        M::ChangeNothing => "Пока идёт свежий взгляд, файлы не меняются. Опишите правку словами.".into(),
        M::NoSorting => "Агент не ответил, поэтому обмен окончен.".into(),
        M::CutOff => "Ответ оборван.".into(),
        M::Looked(true) => "свежий взгляд: готово".into(),
        M::Looked(false) => "свежий взгляд: сбой".into(),
        M::HowToReply(id) => format!("Ответить: `deliberation council ask --continue {id}`"),
        M::NoExchange => "Такого диалога нет. Диалоги хранятся 14 дней; новый начинает `council ask`.".into(),
        M::Speaker(Speaker::User, _) => "Вопрос".into(),
        M::Speaker(Speaker::Agent, _) => "Агент".into(),
        M::Speaker(Speaker::Seat, seat) => seat.into(),

        M::OldPlugin(plugin) => format!(
            "deliberation: плагин ({plugin}) старше программы ({VERSION}). Выполните `claude plugin update \
             deliberation` или `deliberation setup claude`, смотря чем он установлен."
        ),
        M::OldProgram(plugin) => format!(
            "deliberation: программа ({VERSION}) старше плагина ({plugin}). Обновите репозиторий и выполните в нём \
             `{INSTALL}`."
        ),
        M::OldClaudeCode => format!(
            "deliberation: строке совета нужен Claude Code {OLDEST_CLAUDE_CODE} или новее. Выполните `claude update`; \
             остальное работает."
        ),
    }
}

fn cost(total: &TotalCost) -> String {
    let about = if total.estimated { "около " } else { "" };
    let usd = total
        .usd
        .map(|usd| if usd > 0.0 && usd < 0.0001 { "меньше $0.0001".into() } else { format!("{about}${usd:.4}") });
    let calls = [(total.subscription_calls, "по подписке"), (total.unknown_calls, "без цены")];
    let calls =
        calls.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{} {how}", counted(*count, CALLS)));
    usd.into_iter().chain(calls).reduce(|sum, part| format!("{sum} + {part}")).unwrap_or("без затрат".into())
}

fn counted(count: usize, [one, few, many]: [&str; 3]) -> String {
    let noun = match (count % 100, count % 10) {
        (11..=14, _) => many,
        (_, 1) => one,
        (_, 2..=4) => few,
        _ => many,
    };
    format!("{count} {noun}")
}
