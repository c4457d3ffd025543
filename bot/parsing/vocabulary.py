"""English that people put around a DAG's name. A word that is missing here only costs a look-up."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


THANKS = _set("thanks thank thx ty tysm cheers ta great nice perfect awesome cool")
COURTESIES = THANKS | _set("please pls plz kindly hi hey hello yo ok okay hmm um ugh sorry lol fyi cc")
POINTERS = _set("this that it its these those them they here")
CONJUNCTIONS = _set("and or & + plus")
NEGATIONS = _set("not no never except but without unless dont didnt doesnt wont cant isnt shouldnt")
THE_WHOLE = _set("everything anything all else airflow scheduler things dags pipelines jobs")
LAST_NIGHT = _set("night overnight morning")
DAYS = _set("yesterday today tomorrow tonight night morning")
NOT_ON_THAT_DAY = _set("since until till before after by from next every each")
NEVER_A_TASK = DAYS | _set("now again dag pipeline job")
BEFORE_A_REASON = _set("because until till while as since during")
# These stand between a DAG's name and the reason for a pause or a mute.
PADDING = _set("the a my our dag dags pipeline job alert alerts notifications on about of") | POINTERS

ORDINARY = (
    COURTESIES
    | POINTERS
    | CONJUNCTIONS
    | NEGATIONS
    | THE_WHOLE
    | LAST_NIGHT
    | PADDING
    | _set(
        """
        why what whats when where which who how whether if because so as since while until till than then
        i im me we us you your he she their there someone anyone anybody something nothing any some both
        each every one an to for from in at by with into up down out off over after before between via
        is are was were be been being am do does did doing has have had can could will would should may
        might must shall arent wasnt werent hasnt havent hadnt couldnt wouldnt
        still again yet already just now today tonight tomorrow yesterday earlier currently ever always
        last latest next new too very really actually even also only ago soon long much many more asap
        task tasks run runs ran running start starts started starting finish finished finishing done
        complete completed ready land landed updated refreshed available fresh due scheduled schedule
        fail fails failed failing failure failures error errors errored broke broken break breaking
        crash crashed crashing die died dead stuck hung hang hanging blocked waiting queued paused
        late delayed behind slow red green wrong bad fine healthy succeed succeeded successful
        work works worked working happen happened happening going go went keep keeps take takes taking
        get gets got getting come seem seems look looks looking know idea tell show explain see think
        need needs want expect expected try help safe worth time cause caused reason problem issue matter
        forever indefinitely hour hours minutes
        status eta retry retried retrying rerun reran triggered cleared marked changed touched
        """
    )
)
