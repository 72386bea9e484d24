import streamlit as st

from fraudlab.charts import summaries
from fraudlab.ui import background, data_parts, project_tables, review_audit, shell, widgets
from fraudlab.ui.text import figures, literal, say

with shell.page("What is in the table?"):
    source, main = st.columns([3.3, 8.7], gap="medium")
    with source.container(key="controls"):
        with shell.guard():
            data_parts.source_controls()
        with st.expander("Read from a database"), shell.guard():
            data_parts.query_controls()
        with st.expander("This project"), shell.guard():
            project_tables.show()
        with st.expander("Links"), shell.guard():
            data_parts.links_controls()
        with st.expander("Text embedding"), shell.guard():
            data_parts.embedding_controls()
        with st.expander("Test clients"), shell.guard():
            data_parts.split_controls()
        about_labels = st.container()

    with main, widgets.down_to_the_edge("table", 98), shell.guard():
        data_parts.reset_button()
        study = background.ready("columns", "leaks")
        labels, roles = study.table.labels, study.roles
        fraud, legitimate, unlabelled = (int((labels == value).sum()) for value in (1, 0, -1))
        name = "The synthetic sample" if data_parts.is_sample() else study.name
        balance = (
            f"{fraud / (fraud + legitimate):.1%} of the labelled ones are fraud"
            if fraud + legitimate
            else "none is labelled"
        )
        say(f"{name} has {len(labels):,} clients; {balance}.")
        project_tables.verdicts_sentence(study)
        figures(
            {
                "Labelled, to train on": f"{len(study.labelled.rows):,}",
                "Labelled, to test on": f"{study.test.sum():,}",
                "Text columns": f"{len(roles.text):,}",
                "Behaviour columns": f"{len(roles.numeric) + len(roles.categorical):,}",
                "Columns with gaps": f"{(study.columns['missing'] > 0).sum():,}",
            }
        )
        widgets.chart(summaries.class_balance(fraud, legitimate, unlabelled), "class balance")
        data_parts.leak_controls(study)
        if study.shortage:
            st.info(literal(study.shortage), icon=":material/label_off:")
        with about_labels:
            data_parts.fraud_value_control(study)
            review_audit.incomplete_toggle()
        notes = (*study.table.warnings, *study.overlap)
        names = ["Columns and their roles", "First rows", f"Notes ({len(notes)})"]
        columns, rows, remarks = st.tabs(names, height="stretch")
        with columns:
            data_parts.role_editor(study)
        with rows, widgets.client_text("rows"):
            widgets.table(study.table.frame[:200], height=330)
        with remarks, widgets.client_text("notes"):
            for note in notes or ["Nothing was odd about this table."]:
                say(note)
