"""Lists a command's options by topic, with those that most runs need first."""

import click

_TOPICS = {
    "What to measure": "label score prediction metric better task positive threshold classes logits query weight "
    "n_features exact",
    "Models to fit": "estimator param candidates feature exclude categorical fit_params early_stopping",
    "Folds": "split folds repeats outer_folds seed no_shuffle group time gap horizon window fold_column "
    "validation_size test_size",
    "Choosing a model": "select simpler learning_curve",
    "Slices and weak spots": "by find_slices slice_depth worst worst_column",
    "Comparing and deciding": "baseline model reference reference_input intervals unit gate inconclusive min_rows",
    "Output": "output output_format cache",
    "Rows and columns": "where column missing negative_rate",
    "Joins": "join on join_where within unmatched earliest latest",
    "Text files": "names encoding quoting",
    "Where it runs": "workers temp_dir code_dir scheduler scheduler_file wait tls_ca_file tls_cert tls_key",
}


class CommandByTopic(click.Command):
    """A command whose help has a section for each topic."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        records = {option.name: option.get_help_record(ctx) for option in options}
        sections = {topic: [records.pop(name, None) for name in names.split()] for topic, names in _TOPICS.items()}
        sections["Other"] = list(records.values())
        for topic, listed in sections.items():
            if any(listed):
                with formatter.section(topic):
                    formatter.write_dl(list(filter(None, listed)))
